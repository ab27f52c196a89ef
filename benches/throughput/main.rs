//! Cases a second and peak memory through each interface, beside plain MPFR and, if given,
//! OpenCL-CTS.
//!
//! `cargo bench -- [SECTION]... [--cts PATH]`. `ULPFUZZ_DEVICE` chooses the device.

#![expect(clippy::print_stdout, reason = "it prints only its own figures")]

mod measure;
mod peer;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use measure::{measure, ulpfuzz};
use strum::VariantArray;
use ulpfuzz::fuzz::FuzzTarget;
use ulpfuzz::internals::{first_kernel, mpfr_rate, sound_costs};

const BINARY: &str = env!("CARGO_BIN_EXE_ulpfuzz");
/// Two whole families, and ops that stand for the others.
const RUN_OPS: &str = "division,rounding,add,fma,sqrt,exp,log,sin,pow,gelu,to_f16,to_i32";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    Run,
    Sweep,
    Fuzz,
    Sound,
    /// A formula beside the op that means the same.
    Formula,
    /// A whole shader beside the same arithmetic as a function.
    Shader,
    /// Five jobs of 2^32 cases that OpenCL-CTS does too.
    Peer,
    /// More of its ops, on 2^29 cases each.
    Ops,
}

#[derive(Parser)]
struct Options {
    /// [default: all]
    sections: Vec<Section>,
    /// OpenCL-CTS's `test_bruteforce`, to time in the same run
    #[arg(long)]
    cts: Option<PathBuf>,
    /// Seconds for each kernel under `run` and `sweep`; fuzz targets and the peer get a multiple
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Only these dtypes, under `run`
    #[arg(long, value_delimiter = ',')]
    dtype: Vec<String>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let cts = options.cts.as_deref();
    let time = Duration::from_secs_f64(options.seconds);
    for section in Section::value_variants() {
        if !options.sections.is_empty() && !options.sections.contains(section) {
            continue;
        }
        match section {
            Section::Run => runs(&options)?,
            Section::Sweep => sweeps(options.seconds)?,
            Section::Fuzz => fuzz_targets(options.seconds * 15.0)?,
            Section::Sound => sound_kernels()?,
            Section::Formula => formula(options.seconds * 2.0)?,
            Section::Shader => whole_shader(options.seconds * 2.0)?,
            Section::Peer => peer::WHOLE.compare(cts, time * 40)?,
            Section::Ops => peer::SAMPLED.compare(cts, time * 6)?,
        }
    }
    Ok(())
}

/// Times the first built-in kernel of an op and dtype, and prints its row.
fn row(command: &str, op: &str, dtype: &str, seconds: f64) -> Result<()> {
    let Some(kernel) = first_kernel(op, dtype)? else {
        return Ok(());
    };
    let line = format!("{command} --op {op} --dtype {dtype} --kernel {kernel} --time {seconds}");
    let Some(measured) = ulpfuzz(&line)? else {
        return Ok(());
    };
    let plain = mpfr_rate(op, dtype)?;
    println!(
        "{command:6}{:22}{:9.1} M/s{:6.0} MB{:8.1} M/s in MPFR{:7.1}x",
        format!("{op} {dtype}"),
        measured.rate() / 1e6,
        measured.megabytes,
        plain / 1e6,
        measured.rate() / plain
    );
    Ok(())
}

#[derive(serde::Deserialize)]
struct Listing {
    ops: Vec<ListedOp>,
}

#[derive(serde::Deserialize)]
struct ListedOp {
    op: String,
    dtypes: Vec<String>,
}

fn runs(options: &Options) -> Result<()> {
    let list = Command::new(BINARY)
        .args(["list", "--json", "--op", RUN_OPS])
        .output()?;
    let listing: Listing = serde_json::from_slice(&list.stdout)?;
    for ListedOp { op, dtypes } in listing.ops {
        for dtype in dtypes {
            if options.dtype.is_empty() || options.dtype.contains(&dtype) {
                row("run", &op, &dtype, options.seconds)?;
            }
        }
    }
    Ok(())
}

fn sweeps(seconds: f64) -> Result<()> {
    for (op, dtype) in [
        ("floor_divide", "f16"),
        ("remainder", "bf16"),
        ("divmod", "i16"),
        ("round", "f32"),
        ("log", "f32"),
        ("to_f16", "f32"),
    ] {
        row("sweep", op, dtype, seconds)?;
    }
    Ok(())
}

/// One kernel, judged by the op table and by a formula.
fn formula(seconds: f64) -> Result<()> {
    let run = format!("run --expr 'a / (1.0 + exp(-a))' --dtype f32 --time {seconds}");
    let op = ulpfuzz(&format!("{run} --op silu"))?.context("no f32 here")?;
    let formula = ulpfuzz(&format!("{run} --ref 'a / (1 + exp(-a))'"))?.context("no f32 here")?;
    println!(
        "{:6}{:22}{:9.1} M/s{:6.0} MB{:8.1} M/s as silu{:7.2}x",
        "ref",
        "a / (1 + exp(-a))",
        formula.rate() / 1e6,
        formula.megabytes,
        op.rate() / 1e6,
        formula.rate() / op.rate()
    );
    Ok(())
}

fn whole_shader(seconds: f64) -> Result<()> {
    let shader = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/throughput/silu.comp");
    let run = format!("run --op silu --dtype f32 --range a=-8..8 --ulp 64 --time {seconds}");
    let function = ulpfuzz(&format!("{run} --expr 'a / (1.0 + exp(-a))'"))?;
    let function = function.context("no f32 here")?;
    let whole = ulpfuzz(&format!("{run} --kernel '{shader}' --set count=n"))?;
    let whole = whole.context("no f32 here")?;
    println!(
        "{:6}{:22}{:9.1} M/s{:6.0} MB{:8.1} M/s as a function{:7.2}x",
        "whole",
        "silu.comp",
        whole.rate() / 1e6,
        whole.megabytes,
        function.rate() / 1e6,
        whole.rate() / function.rate()
    );
    Ok(())
}

fn sound_kernels() -> Result<()> {
    let device = std::env::var("ULPFUZZ_DEVICE").ok();
    for cost in sound_costs(BINARY.as_ref(), device.as_deref())? {
        println!(
            "sound {:22}{:7.2} ns a value;{:6.2} ns for {:20}{:5.1}x",
            cost.label,
            cost.sound_nanoseconds,
            cost.naive_nanoseconds,
            cost.naive_kernel,
            cost.sound_nanoseconds / cost.naive_nanoseconds
        );
    }
    Ok(())
}

fn fuzz_targets(seconds: f64) -> Result<()> {
    let build = Command::new("cargo").args(["fuzz", "build"]).status()?;
    ensure!(build.success(), "`cargo fuzz build` failed");
    for &target in FuzzTarget::VARIANTS {
        let corpus = tempfile::tempdir()?;
        let inputs = tempfile::tempdir()?;
        let mut command = Command::new("cargo");
        command
            .args(["fuzz", "run", &target.to_string()])
            .arg(inputs.path())
            .args(["--", &format!("-max_total_time={seconds:.0}")])
            .env("ULPFUZZ_CORPUS", corpus.path())
            .env("ULPFUZZ_KEEP_GOING", "1");
        if target == FuzzTarget::Formula {
            let kernel = corpus.path().join("silu.glsl");
            std::fs::write(&kernel, "T kernel(T a) { return a / (1.0 + exp(-a)); }")?;
            command
                .env("ULPFUZZ_REF", "a / (1 + exp(-a))")
                .env("ULPFUZZ_DTYPE", "f32")
                .env("ULPFUZZ_KERNEL", kernel);
        }
        let run = measure(&mut command, None)?;
        let rate = last_rate(&run.stderr).context("the target reported no rate")?;
        println!(
            "{:6}{target:22}{:9.3} M/s{:6.0} MB, from an empty corpus",
            "fuzz",
            rate / 1e6,
            run.megabytes
        );
    }
    Ok(())
}

fn last_rate(log: &str) -> Option<f64> {
    let mut reports = log
        .lines()
        .filter_map(|line| line.strip_suffix(" a second"));
    let number = reports.next_back()?.rsplit(' ').next()?;
    number.replace(',', "").parse().ok()
}
