//! The body of a libFuzzer target. The `ULPFUZZ_*` variables choose its work.
//!
//! ```no_run
//! use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};
//!
//! fuzz::start(FuzzTarget::Divmod); // in `fuzz_target!`'s `init`
//! fuzz::test(Bytes(b"any bytes")); // for each input
//! ```

use std::cell::RefCell;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use arbitrary::{Arbitrary, Unstructured};

use crate::corpus::{Bug, Finding};
use crate::report::diagnostic;
use crate::report::text::{command, count, counted};
use crate::run::fuzz::FuzzSession;
pub use crate::run::fuzz::FuzzTarget;
use crate::terminal::{plain_lines, write_stderr};

const REPORT_PERIOD: Duration = Duration::from_secs(10);

/// A session, and what it has printed.
struct Console {
    session: FuzzSession,
    started: Instant,
    reported: Instant,
}

thread_local! {
    /// Leaked, because a driver need not survive being torn down while the process exits.
    static CONSOLE: RefCell<Option<&'static mut Console>> = const { RefCell::new(None) };
}

/// An input as libFuzzer gives it.
pub struct Bytes<'a>(pub &'a [u8]);

/// Opens the device, or ends the process with status 2. Call it first of all: it may start the
/// program anew, with the environment that the driver needs.
pub fn start(target: FuzzTarget) {
    let session = FuzzSession::open(target).unwrap_or_else(|error| fail(error));
    let recorder = &session.recorder;
    write_stderr(&format!(
        "ulpfuzz: {} kernels on {}, findings in {}\n",
        recorder.tests.len(),
        recorder.summary.device,
        recorder.corpus.folder.display()
    ));
    let console = Console {
        session,
        started: Instant::now(),
        reported: Instant::now(),
    };
    CONSOLE.set(Some(Box::leak(Box::new(console))));
}

/// Runs one input, on the thread that called [`start`]. A finding that is not accepted is stored
/// and printed, and then aborts the process, so that libFuzzer saves the input.
pub fn test(Bytes(data): Bytes) {
    let outcome = CONSOLE.with_borrow_mut(|console| {
        let console = console.as_mut().expect("`start` has been called");
        console.test(data)
    });
    outcome.unwrap_or_else(|error| fail(error));
}

fn fail(error: anyhow::Error) -> ! {
    write_stderr(&format!("ulpfuzz: error: {error:#}\n"));
    // SAFETY: it takes no pointer. `exit` would run libFuzzer's hook, which saves the input as a
    // crash.
    unsafe { libc::_exit(2) }
}

impl Console {
    fn test(&mut self, data: &[u8]) -> Result<()> {
        let had_none = self.session.recorder.findings().next().is_none();
        let new = self.session.test(data)?;
        for finding in &new {
            write_stderr(&format!("\nulpfuzz: {}\n", self.announce(finding)));
        }
        if !new.is_empty() && !self.session.keeps_going {
            std::process::abort();
        }
        if had_none
            && new.is_empty()
            && let Some(first) = self.session.recorder.findings().next()
        {
            write_stderr(&format!(
                "\nulpfuzz: {}\nThe corpus accepts this one, so the search goes on. \
                 With ULPFUZZ_CORPUS=new it would stop here.\n\n",
                self.announce(first)
            ));
        }
        if self.reported.elapsed() >= REPORT_PERIOD {
            self.report_rate();
        }
        Ok(())
    }

    fn report_rate(&mut self) {
        self.reported = Instant::now();
        let recorder = &self.session.recorder;
        let cases = recorder.summary.cases();
        let rate = cases as f64 / self.started.elapsed().as_secs_f64();
        write_stderr(&format!(
            "ulpfuzz: {}, {} cases, {} a second\n",
            counted(recorder.findings().count(), "finding"),
            count(cases),
            count(rate as u64)
        ));
    }

    fn announce(&self, finding: &Finding) -> String {
        let corpus = &self.session.recorder.corpus;
        let show = command(&["triage", "show", &finding.id], &corpus.folder);
        format!(
            "{}    {show}",
            diagnostic::render(&Bug::group([finding])[0])
        )
    }

    /// `None` if the input found nothing.
    fn describe(&self, data: &[u8]) -> Option<String> {
        let findings = self.session.found_by(data).ok()?;
        let texts: Vec<_> = findings.iter().map(|each| self.announce(each)).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }
}

impl<'a> Arbitrary<'a> for Bytes<'a> {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        bytes.bytes(bytes.len()).map(Self)
    }
}

/// cargo-fuzz ends its report with this, after the stack trace, so it says what the input found.
impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match CONSOLE.with_borrow(|console| console.as_ref()?.describe(self.0)) {
            Some(text) => formatter.write_str(&plain_lines(&text)),
            None => write!(formatter, "{:?}", self.0),
        }
    }
}
