//! What a sound kernel costs the device, beside the naive one, on ordinary operands.

use std::time::Instant;

use anyhow::Result;
use ulpfuzz::batch::Batch;
use ulpfuzz::device::vulkan::Isolated;
use ulpfuzz::device::{Backend, ShaderBackend};
use ulpfuzz::generate::Generator;
use ulpfuzz::kernel::{self, Feed, Kernel, Mode, Plan, SOUND};
use ulpfuzz::op::{Contract, Limits, OPERAND_NAMES, Signature};

const LANES: usize = 1 << 18;

pub fn print() -> Result<()> {
    let (binary, name) = (
        env!("CARGO_BIN_EXE_ulpfuzz").as_ref(),
        std::env::var("ULPFUZZ_DEVICE").ok(),
    );
    let backend = ShaderBackend::new(Isolated::open(
        binary,
        name.as_deref(),
        std::time::Duration::from_secs(60),
    )?);
    for signature in Signature::all() {
        let kernels = kernel::built_in(signature);
        let ([naive, .., sound], true) = (
            &kernels[..],
            kernels.iter().any(|kernel| kernel.name == SOUND),
        ) else {
            continue;
        };
        let range = OPERAND_NAMES[..signature.arity()]
            .iter()
            .map(|name| format!("{name}=0.1..1000"))
            .collect();
        let mut batch = Batch::new(signature);
        Generator::new(&Contract::new(
            signature,
            &Limits {
                range,
                ..Limits::default()
            },
        )?)?
        .fill(&mut fastrand::Rng::with_seed(1), LANES, &mut batch);
        if let (Ok(plain), Ok(exact)) = (
            nanoseconds(&backend, naive, &mut batch),
            nanoseconds(&backend, sound, &mut batch),
        ) {
            println!(
                "sound {:22}{exact:7.2} ns a value;{plain:6.2} ns for {:20}{:5.1}x",
                signature.to_string(),
                naive.name,
                exact / plain
            );
        }
    }
    Ok(())
}

/// The best of several dispatches.
fn nanoseconds(backend: &dyn Backend, kernel: &Kernel, batch: &mut Batch) -> Result<f64> {
    let program = backend.prepare(kernel, &Plan::bulk(Mode::default(), Feed::Buffer))?;
    (0..8).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        program.evaluate(batch)?;
        Ok(best.min(start.elapsed().as_secs_f64() * 1e9 / LANES as f64))
    })
}
