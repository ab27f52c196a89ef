//! The same f32 work in ulpfuzz and in OpenCL-CTS's `test_bruteforce`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ulpfuzz::kernel;
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Op, Signature};

use crate::measure::{measure, ulpfuzz};

/// On 2^32 cases each.
pub const WHOLE: &str = "floor exp sin divide fmod";
/// On every eighth of those: the other ops of which it tries as many.
pub const SAMPLED: &str = "ceil trunc rint add multiply sqrt rsqrt exp2 expm1 log log2 log10 log1p cbrt erf cos tan asin \
                           acos atan sinh cosh tanh asinh acosh atanh pow hypot atan2";

/// `names` are its own. Without the peer's path, only ulpfuzz is timed.
pub fn compare(names: &str, sampled: bool, cts: Option<&Path>, limit: Duration) -> Result<()> {
    let (log_cases, share, wimpy) = if sampled {
        (29, 8, &["-w", "-[1]"][..])
    } else {
        (32, 1, &[][..])
    };
    for name in names.split_whitespace() {
        let signature = Signature {
            op: name.parse::<Op>()?,
            dtype: Dtype::F32,
        };
        let command = match signature.arity() {
            1 => format!("sweep --shard 1/{share}"),
            _ => format!("run --cases {}", 1u64 << log_cases),
        };
        let kernel = &kernel::built_in(signature)[0].name;
        let ours = ulpfuzz(&format!(
            "{command} --op {name} --dtype f32 --kernel {kernel}"
        ))?
        .context("no f32 here")?;
        print!(
            "{name:9}2^{log_cases} cases in {:5.1} s, {:.0} MB",
            ours.seconds, ours.megabytes
        );
        if let Some(cts) = cts {
            // A short run first, so that its compiled kernels are cached.
            measure(
                Command::new(cts).args(["-1", "-d", "-r", "-w", "-[512]", name]),
                Some(limit),
            )?;
            let theirs = measure(
                Command::new(cts)
                    .args(["-1", "-d", "-r"])
                    .args(wimpy)
                    .arg(name),
                Some(limit),
            )?;
            ensure!(
                theirs.stopped || theirs.code == Some(0),
                "{} failed: {}",
                cts.display(),
                theirs.stdout
            );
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
