//! The command behind `ulpfuzz.check` in Python. It is `run` with the defaults of a test.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::output::{Exit, print};
use super::progress::catch_interrupts;
use crate::api::{Check, Report};
use crate::device::attach_caller;
use crate::kernel::Source;
use crate::run::config::Request;
use crate::run::interrupt::INTERRUPTED;
use crate::run::options::{DEFINITIONS, Options, Topic, definition};
use crate::run::progress::Silent;

/// With no budget given, the first search has so many cases, and each further one `GROWTH` times
/// those of the last. None starts after `LAST_START`, so together they take about a second.
const FIRST_CASES: u64 = 100_000;
const GROWTH: u64 = 3;
const LAST_START: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct PythonCheckArgs {
    /// A JSON file with the arguments of `ulpfuzz.check`
    arguments: PathBuf,
}

#[derive(Deserialize)]
struct Arguments {
    /// The name of the function that the caller runs, if the kernel is one.
    function: Option<String>,
    /// The caller's own.
    interpreter: String,
    corpus: Option<PathBuf>,
    json: bool,
    no_config: bool,
    /// The values of each other keyword, as text.
    keywords: BTreeMap<String, Vec<String>>,
}

impl PythonCheckArgs {
    pub fn execute(self) -> Result<Exit> {
        catch_interrupts();
        let arguments: Arguments = serde_json::from_slice(&std::fs::read(self.arguments)?)?;
        let options = arguments.options()?;
        if arguments.function.is_some() {
            let hang_limit = options.settings()?.target.hang_limit;
            attach_caller(options.has("hang-limit").then_some(hang_limit))?;
        } else {
            thread::spawn(stop_when_the_caller_ends);
        }
        let report = if options.has("cases") || options.has("time") {
            arguments.search(options)?
        } else {
            arguments.search_for_a_second(&options)?
        };
        if arguments.json {
            print(&report.to_json())?;
        } else {
            print(&report.to_string())?;
        }
        report.require_whole()?;
        Ok(Exit::failing_if(!report.passed()))
    }
}

impl Arguments {
    fn options(&self) -> Result<Options> {
        let mut given = self.given_options()?;
        ensure!(
            given.has("op") || given.has("ref") || !self.no_config,
            "say what the kernel is meant to compute, with `op` or `ref`"
        );
        if let Some(name) = &self.function {
            ensure!(
                !given.names_kernels(),
                "give a function or another kernel, not both"
            );
            ensure!(
                !given.has("python"),
                "a function runs in the interpreter that calls check, so leave out `python`"
            );
            given.set("kernel", vec![Source::function_argument(name)]);
        }

        let mut defaults =
            Options::from_environment(&[Topic::Device])?.without(&["via", "frontend", "language"]);
        defaults.set("seed", vec!["1".into()]);
        // Test runners have processes of their own for each core.
        defaults.set("jobs", vec!["1".into()]);
        let kernels = given.get("kernel").unwrap_or_default();
        let is_python = |kernel: &String| Source::named(kernel, None).is_python();
        if given.has("backend") || kernels.iter().any(is_python) {
            defaults.set("backend", vec!["numpy".into()]);
            defaults.set("python", vec![self.interpreter.clone()]);
        }
        let options = defaults.overridden_by(&given);
        options.check()?;
        Ok(options)
    }

    fn given_options(&self) -> Result<Options> {
        let mut options = Options::default();
        for (keyword, values) in &self.keywords {
            let option = definition(&keyword.replace('_', "-"));
            let option = option.with_context(|| unknown_keyword(keyword))?;
            if values.is_empty() {
                continue;
            }
            if option.arity.is_many() {
                options.set(option.name, values.clone());
            } else {
                // One value may have parts, as the three counts of a dispatch do.
                options.set(option.name, vec![values.join(",")]);
            }
        }
        Ok(options)
    }

    /// A deadline could come before some form's turn. Each of these searches tries every form, and
    /// its seed and cases repeat it.
    fn search_for_a_second(&self, options: &Options) -> Result<Report> {
        let start = Instant::now();
        let mut cases = FIRST_CASES;
        loop {
            let mut options = options.clone();
            options.set("cases", vec![cases.to_string()]);
            let report = self.search(options)?;
            let is_clean = report.passed() && report.require_whole().is_ok();
            let next = cases.checked_mul(GROWTH);
            match next {
                Some(next) if is_clean && start.elapsed() < LAST_START => cases = next,
                _ => return Ok(report),
            }
        }
    }

    fn search(&self, options: Options) -> Result<Report> {
        let request = Request {
            options,
            reads_config: !self.no_config,
        };
        Check::from_binary(request, self.corpus.clone()).run_with(&Silent)
    }
}

/// The caller holds standard input open. A search of its function ends at the next call anyway.
fn stop_when_the_caller_ends() {
    // An error means the same as the end of the input.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    INTERRUPTED.store(true, Ordering::Relaxed);
}

fn unknown_keyword(keyword: &str) -> String {
    let names = DEFINITIONS.iter().map(|option| option.name);
    let keywords: Vec<_> = names.map(|name| name.replace('-', "_")).collect();
    format!(
        "there is no option `{keyword}`; choose from {}",
        keywords.join(", ")
    )
}
