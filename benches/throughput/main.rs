//! Cases a second and peak memory through each interface, beside plain MPFR and, if given, OpenCL-CTS.
//!
//! `cargo bench -- [SECTION]... [--cts PATH]`. `ULPFUZZ_DEVICE` chooses the device.

#![expect(clippy::print_stdout, reason = "it prints only its own figures")]

mod baseline;
mod cost;
mod measure;
mod peer;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use measure::{Measured, measure, ulpfuzz};
use strum::VariantArray;
use ulpfuzz::kernel;
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Family, Op, Signature};
use ulpfuzz::run::fuzz::FuzzTarget;

/// Ops that stand for the families that are not measured whole.
const OTHERS: [Op; 10] = [
    Op::Add,
    Op::Fma,
    Op::Sqrt,
    Op::Exp,
    Op::Log,
    Op::Sin,
    Op::Pow,
    Op::Gelu,
    Op::Cast(&Dtype::F16),
    Op::Cast(&Dtype::I32),
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    Run,
    Sweep,
    Fuzz,
    Sound,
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
    dtype: Vec<Dtype>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (cts, spell) = (
        options.cts.as_deref(),
        Duration::from_secs_f64(options.seconds),
    );
    for &section in Section::value_variants()
        .iter()
        .filter(|section| options.sections.is_empty() || options.sections.contains(section))
    {
        match section {
            Section::Run => runs(&options)?,
            Section::Sweep => sweeps(options.seconds)?,
            Section::Fuzz => fuzz_targets(options.seconds * 15.0)?,
            Section::Sound => cost::print()?,
            Section::Peer => peer::compare(peer::WHOLE, false, cts, spell.mul_f64(40.0))?,
            Section::Ops => peer::compare(peer::SAMPLED, true, cts, spell.mul_f64(6.0))?,
        }
    }
    Ok(())
}

/// Times the first built-in kernel of a signature, and prints its row.
fn row(command: &str, signature: Signature, seconds: f64) -> Result<()> {
    let Some(kernel) = kernel::built_in(signature).into_iter().next() else {
        return Ok(());
    };
    let work = format!(
        "--op {} --dtype {} --kernel {} --time {seconds}",
        signature.op, signature.dtype, kernel.name
    );
    let Some(Measured {
        cases,
        seconds,
        megabytes,
    }) = ulpfuzz(&format!("{command} {work}"))?
    else {
        return Ok(());
    };
    let (rate, plain) = (cases / seconds, baseline::rate(signature)?);
    println!(
        "{command:6}{:22}{:9.1} M/s{megabytes:6.0} MB{:8.1} M/s in MPFR{:7.1}x",
        signature.to_string(),
        rate / 1e6,
        plain / 1e6,
        rate / plain
    );
    Ok(())
}

fn runs(options: &Options) -> Result<()> {
    let measured = |signature: &Signature| {
        let whole = matches!(
            signature.op.row().family,
            Family::Division | Family::Rounding
        );
        (whole || OTHERS.contains(&signature.op))
            && (options.dtype.is_empty() || options.dtype.contains(&signature.dtype))
    };
    Signature::all()
        .filter(measured)
        .try_for_each(|signature| row("run", signature, options.seconds))
}

fn sweeps(seconds: f64) -> Result<()> {
    let spaces = [
        (Op::FloorDivide, Dtype::F16),
        (Op::Remainder, Dtype::BF16),
        (Op::Divmod, Dtype::I16),
        (Op::Round, Dtype::F32),
        (Op::Log, Dtype::F32),
        (Op::Cast(&Dtype::F16), Dtype::F32),
    ];
    spaces
        .into_iter()
        .try_for_each(|(op, dtype)| row("sweep", Signature { op, dtype }, seconds))
}

fn fuzz_targets(seconds: f64) -> Result<()> {
    ensure!(
        Command::new("cargo")
            .args(["fuzz", "build"])
            .status()?
            .success(),
        "`cargo fuzz build` failed"
    );
    for target in FuzzTarget::VARIANTS.iter().map(FuzzTarget::to_string) {
        let (corpus, inputs) = (tempfile::tempdir()?, tempfile::tempdir()?);
        let mut command = Command::new("cargo");
        command
            .args(["fuzz", "run", &target])
            .arg(inputs.path())
            .args(["--", &format!("-max_total_time={seconds:.0}")]);
        let run = measure(
            command
                .env("ULPFUZZ_CORPUS", corpus.path())
                .env("ULPFUZZ_KEEP_GOING", "1"),
            None,
        )?;
        let report = run
            .stderr
            .lines()
            .rev()
            .find_map(|line| line.strip_suffix(" a second")?.rsplit(' ').next());
        let rate: f64 = report
            .context("the target reported no rate")?
            .replace(',', "")
            .parse()?;
        println!(
            "{:6}{target:22}{:9.3} M/s{:6.0} MB, from an empty corpus",
            "fuzz",
            rate / 1e6,
            run.megabytes
        );
    }
    Ok(())
}
