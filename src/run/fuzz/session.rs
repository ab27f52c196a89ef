//! The life of a fuzz target's process. The `ULPFUZZ_*` variables choose its work.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use arbitrary::{Arbitrary, Unstructured};
use clap::Parser;

use super::import::found_by;
use super::{FuzzTarget, Fuzzer};
use crate::corpus::{Corpus, Finding, Status};
use crate::device::vulkan::{self, Vulkan};
use crate::device::{Backend, PrepareError, ShaderBackend, Via};
use crate::report::summary::brief;
use crate::report::text::{command, count, counted};
use crate::run::search::{Recorder, Selection, Work};
use crate::terminal::{plain_lines, write_stderr};

/// How a target starts its last words when part of its work cannot be done.
pub const UNTESTABLE: &str = "this was asked for and cannot be tested";
const COMPILE_LIMIT: Duration = Duration::from_secs(10);
const REPORT_PERIOD: Duration = Duration::from_secs(10);

#[derive(Parser)]
struct Environment {
    #[command(flatten)]
    selection: Selection,
    #[arg(long, env = "ULPFUZZ_DEVICE")]
    device: Option<String>,
    #[arg(long, env = "ULPFUZZ_VIA")]
    via: Option<Via>,
    #[arg(long, env = "ULPFUZZ_CORPUS", default_value = "corpus")]
    corpus: PathBuf,
    #[arg(long, env = "ULPFUZZ_KEEP_GOING", value_parser = clap::builder::FalseyValueParser::new())]
    keep_going: bool,
}

struct Session {
    target: FuzzTarget,
    fuzzer: Fuzzer<'static>,
    recorder: Recorder<'static>,
    keep_going: bool,
    start: Instant,
    reported: Instant,
}

thread_local! {
    /// Leaked, because a driver need not survive being torn down while the process exits.
    static SESSION: RefCell<Option<&'static mut Session>> = const { RefCell::new(None) };
}

fn leak<T>(value: T) -> &'static mut T {
    Box::leak(Box::new(value))
}

fn fail(error: anyhow::Error) -> ! {
    write_stderr(&format!("ulpfuzz: error: {error:#}\n"));
    // SAFETY: it takes no pointer. `exit` would run libFuzzer's hook, which saves the input as a crash.
    unsafe { libc::_exit(2) }
}

/// Call once, before libFuzzer starts any thread.
pub fn start(target: FuzzTarget) {
    SESSION.set(Some(leak(open(target).unwrap_or_else(|error| fail(error)))));
}

fn open(target: FuzzTarget) -> Result<Session> {
    let Environment {
        selection,
        device,
        via,
        corpus,
        keep_going,
    } = Environment::try_parse_from([""])?;
    let device = device.as_deref().filter(|name| !name.is_empty());
    for (name, value) in vulkan::environment(device)? {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, value) };
    }
    let remedy = "cannot open the device. If `ulpfuzz devices` shows it, its driver does not load under the sanitizer: use `cargo fuzz run --sanitizer none`";
    let vulkan = Vulkan::open(device).context(remedy)?;
    // SAFETY: a fuzz target exists only to run the driver, and libFuzzer reports how it ends.
    let vulkan = unsafe { vulkan.accepting_unvalidated_modules() };
    let backend: &ShaderBackend = leak(ShaderBackend::new(vulkan).via(via.as_ref(), COMPILE_LIMIT));
    let corpus: &Corpus = leak(Corpus::at(&corpus));
    let work: &Work = leak(target.work(&selection, corpus)?);
    let mut refusals = Vec::new();
    for test in &work.tests {
        refusals.push(match backend.modes(&test.kernel) {
            Ok(_) => None,
            Err(PrepareError::Refusal(refusal)) => Some(refusal),
            Err(PrepareError::Other(error)) => return Err(error),
        });
    }
    if refusals.iter().all(Option::is_some)
        && let Some(refusal) = refusals.pop().flatten()
    {
        return Err(anyhow::anyhow!("{refusal}").context(format!(
            "{} runs none of the chosen kernels",
            backend.device()
        )));
    }
    write_stderr(&format!(
        "ulpfuzz: {} kernels on {}, findings in {}\n",
        work.tests.len(),
        backend.device(),
        corpus.folder.display()
    ));
    let mut recorder = Recorder::open(work, corpus, backend.device().clone(), true)?;
    for (tested, refusal) in recorder.summary.tested.iter_mut().zip(refusals) {
        tested.unsupported = refusal;
    }
    require_named_work(&recorder)?;
    Ok(Session {
        target,
        fuzzer: Fuzzer::new(target, backend, &work.tests),
        recorder,
        keep_going,
        start: Instant::now(),
        reported: Instant::now(),
    })
}

/// Fails if something that the variables name cannot be tested, since libFuzzer would end with 0 without it.
fn require_named_work(recorder: &Recorder) -> Result<()> {
    let untested = recorder
        .summary
        .untestable(&recorder.corpus.tested_dtypes()?);
    ensure!(untested.is_empty(), "{UNTESTABLE}: {}", untested.join("; "));
    Ok(())
}

/// An input as libFuzzer gives it.
pub struct Bytes<'a>(&'a [u8]);

impl<'a> Arbitrary<'a> for Bytes<'a> {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        bytes.bytes(bytes.len()).map(Self)
    }
}

/// cargo-fuzz ends its report with this, after the stack trace, so it says what the input found.
impl fmt::Debug for Bytes<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |session: &Session| {
            let findings = found_by(&session.recorder.corpus, session.target, self.0).ok()?;
            findings
                .iter()
                .map(|finding| session.announce(finding))
                .reduce(|all, next| all + "\n" + &next)
        };
        match SESSION.with_borrow(|session| describe(session.as_ref()?)) {
            Some(text) => formatter.write_str(&plain_lines(&text)),
            None => write!(formatter, "{:?}", self.0),
        }
    }
}

/// Runs one input. A finding that is not accepted is stored and printed, and then aborts the process, so that
/// libFuzzer saves the input.
pub fn test(Bytes(data): Bytes) {
    SESSION
        .with_borrow_mut(|session| {
            session
                .as_mut()
                .expect("`start` has been called")
                .test(data)
        })
        .unwrap_or_else(|error| fail(error));
}

impl Session {
    fn announce(&self, finding: &Finding) -> String {
        format!(
            "{}    {}",
            brief(finding),
            command(
                &["triage", "show", &finding.id],
                &self.recorder.corpus.folder
            )
        )
    }

    fn test(&mut self, data: &[u8]) -> Result<()> {
        let Some(entry) = self.fuzzer.run(data)? else {
            return Ok(());
        };
        let (test, none_yet) = (entry.test, self.recorder.findings().next().is_none());
        let reported: Vec<_> = self
            .recorder
            .seen(test)
            .iter()
            .filter(|finding| finding.status == Status::New)
            .map(|finding| finding.id.clone())
            .collect();
        let is_refused = entry.unsupported.is_some();
        self.recorder.enter(entry)?;
        if is_refused {
            require_named_work(&self.recorder)?;
        }
        let new: Vec<_> = self
            .recorder
            .seen(test)
            .iter()
            .filter(|finding| finding.status == Status::New && !reported.contains(&finding.id))
            .collect();
        for finding in &new {
            write_stderr(&format!("\nulpfuzz: {}\n", self.announce(finding)));
        }
        if !new.is_empty() && !self.keep_going {
            std::process::abort();
        }
        if let (true, [], Some(first)) = (none_yet, &new[..], self.recorder.seen(test).first()) {
            write_stderr(&format!(
                "\nulpfuzz: {}\nThe corpus accepts this one, so the search goes on. \
                 With ULPFUZZ_CORPUS=new it would stop here.\n\n",
                self.announce(first)
            ));
        }
        if self.reported.elapsed() >= REPORT_PERIOD {
            self.reported = Instant::now();
            let cases = self.recorder.summary.cases();
            write_stderr(&format!(
                "ulpfuzz: {}, {} cases, {} a second\n",
                counted(self.recorder.findings().count(), "finding"),
                count(cases),
                count((cases as f64 / self.start.elapsed().as_secs_f64()) as u64)
            ));
        }
        Ok(())
    }
}
