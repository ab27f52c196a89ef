//! Checking a kernel on a device.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Error, Report};
use crate::corpus::Corpus;
use crate::run::commands::run::Run;
use crate::run::config::Request;
use crate::run::options::{Options, Topic, definition};
use crate::run::progress::{Progress, Silent};
use crate::run::settings::DriverProcess;

const DEFAULT_CASES: &str = "100000";

/// A kernel, and what it is meant to compute. It does what `ulpfuzz run` does.
///
/// ```
/// ulpfuzz::Check::glsl("T kernel(T a) { return a < 0 ? 0 : a; }")
///     .formula("maximum(a, 0)")
///     .dtype("i32")
///     .assert();
/// ```
///
/// It tries 100,000 cases from a fixed seed, and writes nothing unless it has a
/// [corpus](Self::corpus). The driver runs in the calling process, so a driver that crashes or
/// hangs takes that with it.
#[derive(Clone, Debug)]
#[must_use = "nothing is checked until `assert` or `run` is called"]
pub struct Check {
    request: Request,
    corpus: Option<PathBuf>,
    driver_process: DriverProcess,
    unknown_option: Option<String>,
}

impl Check {
    /// A GLSL file that defines the function `kernel`, or a whole shader. Cargo runs tests in the
    /// crate's folder.
    pub fn file(path: impl AsRef<Path>) -> Self {
        // A bare word would name a built-in kernel.
        Self::new().option("kernel", Path::new(".").join(path).display())
    }

    /// GLSL that defines the function `kernel`. `T` in it is the dtype's type.
    pub fn glsl(text: &str) -> Self {
        Self::new().option("glsl", text)
    }

    /// A GLSL expression in the operands `a`, `b`, `c` and `d`.
    pub fn expr(expression: &str) -> Self {
        Self::new().option("expr", expression)
    }

    fn new() -> Self {
        Self {
            request: Request::default(),
            corpus: None,
            driver_process: DriverProcess::Own,
            unknown_option: None,
        }
    }

    /// The op that the kernel is meant to compute, such as `floor_divide`, or a named formula.
    pub fn op(self, name: &str) -> Self {
        self.option("op", name)
    }

    /// The formula that the kernel is meant to compute, in NumPy's syntax.
    pub fn formula(self, formula: &str) -> Self {
        self.option("ref", formula)
    }

    /// Adds a dtype, such as `f32`. With none, it tries all that the kernel and the device take.
    pub fn dtype(self, name: &str) -> Self {
        self.option("dtype", name)
    }

    /// The dtypes of a formula's operands and result, as in `i32,f32->f32`.
    pub fn signature(self, signature: &str) -> Self {
        self.option("signature", signature)
    }

    /// Keeps an operand within bounds, as in `.range("a", -8..=8)`.
    pub fn range(self, operand: &str, bounds: RangeInclusive<impl Display>) -> Self {
        let (low, high) = bounds.into_inner();
        self.option("range", format!("{operand}={low}..{high}"))
    }

    /// Passes rounded and approximate results within this many ULP of the true value.
    pub fn ulp(self, ulp: f64) -> Self {
        self.option("ulp", ulp)
    }

    /// Passes float results within this distance of the true value.
    pub fn atol(self, distance: f64) -> Self {
        self.option("atol", distance)
    }

    /// Adds this share of the true value's magnitude to [`atol`](Self::atol).
    pub fn rtol(self, share: f64) -> Self {
        self.option("rtol", share)
    }

    /// How many cases to try in all.
    pub fn cases(self, cases: u64) -> Self {
        self.option("cases", cases)
    }

    /// Part of a device's name. The default is `ULPFUZZ_DEVICE`, else a GPU, else lavapipe.
    pub fn device(self, name: &str) -> Self {
        self.option("device", name)
    }

    /// Stores findings in this folder. Those that are accepted there fail no check.
    pub fn corpus(mut self, folder: impl Into<PathBuf>) -> Self {
        self.corpus = Some(folder.into());
        self
    }

    /// Any other option that ulpfuzz.toml takes for a kernel, by its long name.
    ///
    /// ```
    /// ulpfuzz::Check::expr("a + STEP")
    ///     .op("add")
    ///     .dtype("u32")
    ///     .option("define", "STEP=7")
    ///     .option("fix", "b=7")
    ///     .assert();
    /// ```
    pub fn option(mut self, name: &str, value: impl Display) -> Self {
        match definition(name) {
            Some(option) => self.request.options.add(option, value.to_string()),
            None => self.unknown_option = Some(name.into()),
        }
        self
    }

    /// Runs the check.
    ///
    /// # Panics
    ///
    /// With the shrunk cases if a result is wrong, and with the reason if [`run`](Self::run) fails.
    #[track_caller]
    pub fn assert(&self) {
        match self.run() {
            Ok(report) => assert!(report.passed(), "the kernel gives wrong results\n{report}"),
            Err(error) => panic!("the kernel could not be checked: {error}"),
        }
    }

    /// Runs the check, and gives what it found.
    ///
    /// # Errors
    ///
    /// If any of what was named could not be tested.
    pub fn run(&self) -> Result<Report, Error> {
        let check = self.with_defaults().map_err(Error)?;
        let report = check.run_with(&Silent).map_err(Error)?;
        report.require_whole().map_err(Error)?;
        Ok(report)
    }

    /// A test should be quick, and should do the same each time.
    fn with_defaults(&self) -> Result<Self> {
        if let Some(name) = &self.unknown_option {
            anyhow::bail!("there is no option `{name}`");
        }
        let given = &self.request.options;
        ensure!(!given.has("shard"), "a check cannot be split into shards");
        let mut defaults =
            Options::from_environment(&[Topic::Device])?.without(&["via", "frontend", "language"]);
        defaults.set("seed", vec!["1".into()]);
        if !given.has("time") {
            defaults.set("cases", vec![DEFAULT_CASES.into()]);
        }
        let mut check = self.clone();
        check.request.options = defaults.overridden_by(given);
        Ok(check)
    }

    /// For the ulpfuzz binary, which can run each driver in a child.
    #[cfg(feature = "cli")]
    pub(crate) fn from_binary(request: Request, corpus: Option<PathBuf>) -> Self {
        Self {
            request,
            corpus,
            driver_process: DriverProcess::Child,
            unknown_option: None,
        }
    }

    /// The caller must ask the report whether the work was whole.
    pub(crate) fn run_with(&self, progress: &dyn Progress) -> Result<Report> {
        let scratch;
        let corpus = match &self.corpus {
            Some(folder) => Corpus::at(folder),
            None => {
                scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
                Corpus::at(&scratch.path().join("corpus"))
            }
        };
        let run = Run {
            request: &self.request,
            corpus: &corpus,
            driver_process: self.driver_process,
            keeps_history: self.corpus.is_some(),
            progress,
        };
        Ok(Report::new(run.execute()?, self.corpus.clone()))
    }
}
