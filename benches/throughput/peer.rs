//! The same f32 work in ulpfuzz and in OpenCL-CTS's `test_bruteforce`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ulpfuzz::Oracle;
use ulpfuzz::internals::first_kernel;

use crate::measure::{Measured, Run, measure, ulpfuzz};

pub struct Comparison {
    /// By the peer's names.
    ops: &'static str,
    /// Each op gets 2 to this power of cases.
    log_cases: u32,
    /// The peer's options for that many.
    options: &'static [&'static str],
}

pub const WHOLE: Comparison = Comparison {
    ops: "floor exp sin divide fmod",
    log_cases: 32,
    options: &[],
};

/// The other ops of which the peer tries as many cases.
pub const SAMPLED: Comparison = Comparison {
    ops: "ceil trunc rint add multiply sqrt rsqrt exp2 expm1 log log2 log10 log1p cbrt erf cos \
          tan asin acos atan sinh cosh tanh asinh acosh atanh pow hypot atan2",
    log_cases: 29,
    options: &["-w", "-[1]"],
};

impl Comparison {
    /// Without the peer's path, only ulpfuzz is timed.
    pub fn compare(&self, cts: Option<&Path>, limit: Duration) -> Result<()> {
        for op in self.ops.split_whitespace() {
            let ours = self.ours(op)?;
            print!(
                "{op:9}2^{} cases in {:5.1} s, {:.0} MB",
                self.log_cases, ours.seconds, ours.megabytes
            );
            if let Some(cts) = cts {
                let theirs = self.theirs(op, cts, limit)?;
                let over = if theirs.stopped { "over " } else { "" };
                print!(
                    "; OpenCL-CTS {over}{:.1} s; {over}{:.1}x",
                    theirs.seconds,
                    theirs.seconds / ours.seconds
                );
            }
            println!();
        }
        Ok(())
    }

    fn ours(&self, op: &str) -> Result<Measured> {
        let command = match Oracle::op(op, "f32")?.arity() {
            1 => format!("sweep --shard 1/{}", 1 << (32 - self.log_cases)),
            _ => format!("run --cases {}", 1u64 << self.log_cases),
        };
        let kernel = first_kernel(op, "f32")?.context("no built-in kernel")?;
        let line = format!("{command} --op {op} --dtype f32 --kernel {kernel}");
        ulpfuzz(&line)?.context("no f32 here")
    }

    fn theirs(&self, op: &str, cts: &Path, limit: Duration) -> Result<Run> {
        let run = |options: &[&str]| {
            let mut command = Command::new(cts);
            command.args(["-1", "-d", "-r"]).args(options).arg(op);
            measure(&mut command, Some(limit))
        };
        // A short run first, so that its compiled kernels are cached.
        run(&["-w", "-[512]"])?;
        let theirs = run(self.options)?;
        ensure!(
            theirs.stopped || theirs.code == Some(0),
            "{} failed: {}",
            cts.display(),
            theirs.stdout
        );
        Ok(theirs)
    }
}
