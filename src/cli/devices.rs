//! `ulpfuzz devices`

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::output::{Exit, Output};
use crate::device::vulkan::{self, Physical};
use crate::kernel::{self, Feed, Mode, Plan, Shader};
use crate::number::Dtype;
use crate::reference::Reference;
use crate::reference::table::{Op, TypedOp};
use crate::report::text::table;

/// List the Vulkan devices, the default first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ulpfuzz devices")]
pub struct DevicesArgs {
    #[command(flatten)]
    output: Output,
}

impl DevicesArgs {
    pub fn execute(self) -> Result<Exit> {
        let devices = vulkan::devices()?;
        let as_json = |physical: &Physical| {
            let (device, gpu) = (&physical.device, !physical.features.is_software);
            json!({"device": device.key, "version": device.version, "name": physical.name, "gpu": gpu, "dtypes": dtypes(physical), "features": features(physical)})
        };
        let as_row = |(number, physical): (usize, &Physical)| {
            let device = physical.device.clone();
            [
                number.to_string(),
                device.key,
                device.version,
                dtypes(physical).join(" "),
                features(physical).join(" "),
            ]
        };
        self.output.print(
            || json!({"devices": devices.iter().map(as_json).collect::<Vec<_>>()}),
            || {
                table(
                    &["", "device", "version", "dtypes", "features"],
                    devices.iter().enumerate().map(as_row),
                )
            },
        )
    }
}

/// The dtypes whose plainest kernel needs nothing that the device lacks.
fn dtypes(physical: &Physical) -> Vec<&'static str> {
    let runs = |dtype: &&Dtype| {
        let cast: Arc<dyn Reference> = Arc::new(TypedOp {
            op: Op::Cast(&Dtype::F32),
            dtype: **dtype,
        });
        let kernels = kernel::built_in(&cast);
        let shader = kernels.first().and_then(|kernel| {
            Shader::build(
                kernel,
                &Plan::bulk(Mode::default(), Feed::Buffer),
                &physical.features,
            )
            .ok()
        });
        shader
            .and_then(|shader| crate::spirv::load(&shader.pipeline.words).ok())
            .is_some_and(|module| physical.features.missing(&module).is_none())
    };
    Dtype::ALL
        .iter()
        .filter(runs)
        .map(|dtype| dtype.name)
        .collect()
}

fn features(physical: &Physical) -> Vec<&'static str> {
    let features = &physical.features;
    let subnormals = features
        .controls
        .values()
        .any(|controls| controls.keeps_subnormals);
    let named = [
        (subnormals, "DenormPreserve"),
        (features.float_controls2, "float_controls2"),
        (features.maintenance8, "maintenance8"),
    ];
    named
        .into_iter()
        .filter_map(|(present, name)| present.then_some(name))
        .collect()
}
