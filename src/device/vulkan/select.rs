//! Listing devices, and choosing one by what the user calls it.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::instance::{Instance, REMEDY};
use super::physical::Physical;

/// Hides every GPU but the one with this UUID, since Vulkan ignores `CUDA_VISIBLE_DEVICES`.
const GPU_VARIABLE: &str = "ULPFUZZ_GPU_UUID";

/// Every device with Vulkan 1.2 and a compute queue, the default first.
pub fn devices() -> Result<Vec<Physical>> {
    devices_of(Instance::of_loader()?)
}

fn devices_of(instance: Instance) -> Result<Vec<Physical>> {
    let mut devices = Physical::all(&Arc::new(instance));
    ensure!(
        !devices.is_empty(),
        "no Vulkan 1.2 device was found; {REMEDY}"
    );
    devices.sort_by_key(|device| device.kind);
    let uuid = std::env::var(GPU_VARIABLE).unwrap_or_default();
    if !uuid.is_empty() {
        hide_other_gpus(&mut devices, &uuid)?;
    }
    Ok(devices)
}

fn hide_other_gpus(devices: &mut Vec<Physical>, uuid: &str) -> Result<()> {
    let digits = uuid
        .to_lowercase()
        .trim_start_matches("gpu-")
        .replace('-', "");
    ensure!(
        devices.iter().any(|device| device.uuid == digits),
        "no Vulkan device has the UUID in {GPU_VARIABLE}, {uuid}; install that GPU's Vulkan driver"
    );
    devices.retain(|device| device.features.is_software || device.uuid == digits);
    Ok(())
}

/// Whether a device's name is the path of a driver's JSON manifest.
pub fn is_manifest(name: &str) -> bool {
    name.ends_with(".json")
}

/// The manifest that the name is, if it is one. It must exist.
fn manifest(name: Option<&str>) -> Result<Option<&str>> {
    let Some(manifest) = name.filter(|name| is_manifest(name)) else {
        return Ok(None);
    };
    ensure!(
        Path::new(manifest).is_file(),
        "the driver manifest {manifest} does not exist"
    );
    Ok(Some(manifest))
}

/// The variables for a process of the named device's own. They make a manifest's driver the
/// loader's only one.
pub fn environment(name: Option<&str>) -> Result<Vec<(&'static str, &str)>> {
    let mut variables = Vec::new();
    if let Some(manifest) = manifest(name)? {
        variables.push(("VK_ICD_FILENAMES", manifest));
        variables.push(("VK_DRIVER_FILES", manifest));
    }
    // Each core has a process of its own, so lavapipe's threads would only take turns.
    if std::env::var_os("LP_NUM_THREADS").is_none() {
        variables.push(("LP_NUM_THREADS", "0"));
    }
    Ok(variables)
}

/// By its number in [`devices`], by part of its name or version, or by its driver's manifest. With
/// no name, the default.
pub fn select(name: Option<&str>) -> Result<Physical> {
    if let Some(manifest) = manifest(name)? {
        let instance = Instance::of_driver(Path::new(manifest))?;
        return Ok(devices_of(instance)?.remove(0));
    }
    let mut devices = devices()?;
    let wanted = name.unwrap_or("0").trim().to_lowercase();
    let index = position(&devices, &wanted).with_context(|| {
        format!(
            "no device matches `{wanted}`; choose from {}",
            list(&devices)
        )
    })?;
    Ok(devices.remove(index))
}

fn position(devices: &[Physical], wanted: &str) -> Option<usize> {
    if let Ok(number) = wanted.parse::<u8>() {
        let index = usize::from(number);
        return (index < devices.len()).then_some(index);
    }
    devices.iter().position(|physical| {
        let names = format!("{} {}", physical.device, physical.name);
        names.to_lowercase().contains(wanted)
    })
}

fn list(devices: &[Physical]) -> String {
    let mut entries = Vec::new();
    for (index, physical) in devices.iter().enumerate() {
        entries.push(format!("{index}: {}", physical.device));
    }
    entries.join("; ")
}
