//! The body of a libFuzzer target. The `ULPFUZZ_*` variables choose its work.
//!
//! ```no_run
//! use ulpfuzz::fuzz::{self, Bytes, FuzzTarget};
//!
//! fuzz::start(FuzzTarget::Divmod); // in `fuzz_target!`'s `init`
//! if fuzz::test(Bytes(b"any bytes")).is_break() {
//!     std::process::abort(); // so that libFuzzer saves the input
//! }
//! ```

use std::cell::RefCell;
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use arbitrary::{Arbitrary, Unstructured};

use crate::corpus::Bug;
use crate::report::diagnostic;
use crate::report::text::{command, count, counted};
pub use crate::run::fuzz::FuzzTarget;
use crate::run::fuzz::{FuzzSession, gravest_first};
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
        "ulpfuzz: {} kernels on {}, bugs go to {}\n",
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

/// Runs one input, on the thread that called [`start`]. A bug that is not accepted is stored and
/// printed, and then gives `Break`: the target is to abort.
pub fn test(Bytes(data): Bytes) -> ControlFlow<()> {
    let outcome = CONSOLE.with_borrow_mut(|console| {
        let console = console.as_mut().expect("`start` has been called");
        console.test(data)
    });
    outcome.unwrap_or_else(|error| fail(error))
}

fn fail(error: anyhow::Error) -> ! {
    write_stderr(&format!("ulpfuzz: error: {error:#}\n"));
    // SAFETY: it takes no pointer. `exit` would run libFuzzer's hook, which saves the input as a
    // crash.
    unsafe { libc::_exit(2) }
}

impl Console {
    fn test(&mut self, data: &[u8]) -> Result<ControlFlow<()>> {
        let had_none = self.session.recorder.findings().next().is_none();
        let corpus = self.session.recorder.corpus.folder.clone();
        let keeps_going = self.session.keeps_going;
        let new = self.session.test(data)?;
        if !new.is_empty() {
            write_stderr(&format!("\n{}\n\n", announce(&new, &corpus)));
            if !keeps_going {
                return Ok(ControlFlow::Break(()));
            }
        } else if had_none && let Some(first) = Bug::group(self.session.recorder.findings()).first()
        {
            write_stderr(&format!(
                "ulpfuzz: {}\nThe corpus accepts this bug, so the search goes on. \
                 With ULPFUZZ_CORPUS=new it would stop.\n",
                diagnostic::one_line(first)
            ));
        }
        if self.reported.elapsed() >= REPORT_PERIOD {
            self.report_rate();
        }
        Ok(ControlFlow::Continue(()))
    }

    fn report_rate(&mut self) {
        self.reported = Instant::now();
        let recorder = &self.session.recorder;
        let cases = recorder.summary.cases();
        let rate = cases as f64 / self.started.elapsed().as_secs_f64();
        write_stderr(&format!(
            "ulpfuzz: {}, {} cases, {} a second\n",
            counted(Bug::group(recorder.findings()).len(), "bug"),
            count(cases),
            count(rate as u64)
        ));
    }

    /// `None` if the input found nothing.
    fn describe(&self, data: &[u8]) -> Option<String> {
        let findings = self.session.found_by(data).ok()?;
        let mut bugs = Bug::group(&findings);
        gravest_first(&mut bugs);
        let corpus = &self.session.recorder.corpus.folder;
        (!bugs.is_empty()).then(|| announce(&bugs, corpus))
    }
}

/// The first bug in full. It comes last, where the eye is when the target has stopped.
fn announce(bugs: &[Bug], corpus: &Path) -> String {
    let mut text = String::new();
    for bug in bugs[1..].iter().rev() {
        text += &format!("also found: {}\n", diagnostic::one_line(bug));
    }
    let show = command(&["triage", "show", &bugs[0].id], corpus);
    format!(
        "{text}{}\n    {show}",
        diagnostic::render(&bugs[0]).trim_end()
    )
}

impl<'a> Arbitrary<'a> for Bytes<'a> {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        bytes.bytes(bytes.len()).map(Self)
    }
}

/// cargo-fuzz ends its report with this, so it says what the input found.
impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match CONSOLE.with_borrow(|console| console.as_ref()?.describe(self.0)) {
            Some(text) => formatter.write_str(&plain_lines(&text)),
            None => write!(formatter, "{:?}", self.0),
        }
    }
}
