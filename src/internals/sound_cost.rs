//! What a sound kernel costs the device, beside the naive one, on ordinary operands.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;

use crate::device::vulkan::Isolated;
use crate::device::{Backend, ShaderBackend};
use crate::generate::Generator;
use crate::kernel::{self, Feed, Kernel, Mode, Plan, SOUND};
use crate::reference::table::TypedOp;
use crate::reference::{Batch, Contract, Limits, OPERAND_NAMES, Reference};

const LANES: usize = 1 << 18;
const DISPATCHES: usize = 8;

pub struct SoundCost {
    pub label: String,
    pub naive_kernel: String,
    /// For each value.
    pub naive_nanoseconds: f64,
    pub sound_nanoseconds: f64,
}

/// For each op and dtype that has both kernels, and that the device runs.
pub fn sound_costs(binary: &Path, device: Option<&str>) -> Result<Vec<SoundCost>> {
    let backend = ShaderBackend::new(Isolated::open(binary, device, Duration::from_secs(60))?);
    let mut costs = Vec::new();
    for op in TypedOp::all() {
        let plain = Contract::new(op.label(), &Limits::default())?;
        let kernels = kernel::built_in(&plain.reference);
        if let [naive, .., sound] = &kernels[..]
            && sound.name == SOUND
        {
            let mut batch = ordinary_cases(op)?;
            costs.extend(compare(&backend, naive, sound, &mut batch));
        }
    }
    Ok(costs)
}

fn ordinary_cases(op: TypedOp) -> Result<Batch> {
    let mut limits = Limits::default();
    for name in &OPERAND_NAMES[..op.arity()] {
        limits.range.push(format!("{name}=0.1..1000"));
    }
    let contract = Contract::new(op.label(), &limits)?;
    let mut batch = Batch::new(contract.signature);
    Generator::new(&contract)?.fill(&mut Rng::with_seed(1), LANES, &mut batch);
    Ok(batch)
}

fn compare(
    backend: &dyn Backend,
    naive: &Kernel,
    sound: &Kernel,
    batch: &mut Batch,
) -> Option<SoundCost> {
    Some(SoundCost {
        label: sound.reference.label().to_string(),
        naive_kernel: naive.name.clone(),
        naive_nanoseconds: nanoseconds(backend, naive, batch)?,
        sound_nanoseconds: nanoseconds(backend, sound, batch)?,
    })
}

/// The best of several dispatches. `None` if the device does not run the kernel.
fn nanoseconds(backend: &dyn Backend, kernel: &Kernel, batch: &mut Batch) -> Option<f64> {
    let plan = Plan::bulk(Mode::default(), Feed::Buffer);
    let program = backend.prepare(kernel, &plan).ok()?;
    let mut best = Duration::MAX;
    for _ in 0..DISPATCHES {
        let start = Instant::now();
        program.evaluate(batch).ok()?;
        best = best.min(start.elapsed());
    }
    Some(best.as_secs_f64() * 1e9 / LANES as f64)
}
