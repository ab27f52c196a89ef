//! The Vulkan devices, and what each can run.

use std::sync::Arc;

use serde_json::{Value, json};

use super::text::table;
use crate::device::vulkan::Physical;
use crate::kernel::{self, Feed, Mode, Plan, Shader};
use crate::number::Dtype;
use crate::reference::Reference;
use crate::reference::table::{Op, TypedOp};
use crate::spirv::{self, Features};

pub fn json(devices: &[Physical]) -> Value {
    json!({"devices": devices.iter().map(object).collect::<Value>()})
}

fn object(physical: &Physical) -> Value {
    json!({
        "device": physical.device.key,
        "version": physical.device.version,
        "name": physical.name,
        "gpu": !physical.features.is_software,
        "dtypes": dtypes(physical),
        "features": features(physical),
    })
}

pub fn render(devices: &[Physical]) -> String {
    let mut rows = Vec::new();
    for (number, physical) in devices.iter().enumerate() {
        rows.push(vec![
            number.to_string(),
            physical.device.key.clone(),
            physical.device.version.clone(),
            dtypes(physical).join(" "),
            features(physical).join(" "),
        ]);
    }
    table(&["", "device", "version", "dtypes", "features"], rows)
}

fn dtypes(physical: &Physical) -> Vec<&'static str> {
    let mut dtypes = Dtype::ALL.to_vec();
    dtypes.retain(|&dtype| runs(dtype, &physical.features));
    dtypes.iter().map(|dtype| dtype.name).collect()
}

/// Whether the dtype's plainest kernel needs nothing that the device lacks.
fn runs(dtype: Dtype, features: &Features) -> bool {
    let op = Op::Cast(&Dtype::F32);
    let cast: Arc<dyn Reference> = Arc::new(TypedOp { op, dtype });
    let kernels = kernel::built_in(&cast);
    let Some(kernel) = kernels.first() else {
        return false;
    };
    let plan = Plan::bulk(Mode::default(), Feed::Buffer);
    let shader = Shader::build(kernel, &plan, features);
    let module = shader.and_then(|shader| spirv::load(&shader.pipeline.words));
    module.is_ok_and(|module| features.missing(&module).is_none())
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
