//! A stand-in for a device that is not at hand, so that a stored finding's shader can be built.

use anyhow::anyhow;

use crate::device::{DeviceId, DeviceResult, Dispatch, ShaderBackend, ShaderDevice};
use crate::spirv::{DeviceLimits, Features, FloatControls, Pipeline};

struct AbsentDevice {
    id: DeviceId,
    features: Features,
}

impl ShaderDevice for AbsentDevice {
    fn id(&self) -> &DeviceId {
        &self.id
    }

    fn features(&self) -> &Features {
        &self.features
    }

    fn dispatch(&mut self, _: &Pipeline, _: Dispatch) -> DeviceResult<()> {
        Err(anyhow!("{} is not at hand", self.id).into())
    }
}

/// The corpus does not say which float controls a device offers. So there is a stand-in for each
/// guess, those that ask least of a device first.
pub fn stand_ins(id: &DeviceId) -> Vec<ShaderBackend> {
    let mut backends = Vec::new();
    for float_controls2 in [false, true] {
        for keeps_subnormals in [false, true] {
            for rounds_to_even in [false, true] {
                let controls = FloatControls {
                    keeps_specials: true,
                    keeps_subnormals,
                    rounds_to_even,
                    ..FloatControls::default()
                };
                let features = Features {
                    limits: DeviceLimits::NONE,
                    controls: [16, 32, 64].map(|width| (width, controls)).into(),
                    float_controls2,
                    maintenance8: true,
                    ..Features::default()
                };
                let id = id.clone();
                backends.push(ShaderBackend::new(AbsentDevice { id, features }));
            }
        }
    }
    backends
}
