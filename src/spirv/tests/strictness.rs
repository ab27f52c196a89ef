//! The float environments that the tests ask about, each with one control on.

use crate::kernel::{Kernel, Plan};
use crate::spirv::{Features, FloatControls};
use crate::testing::{
    DEFAULT, STRICT, all_controls, buffers, operands, results, with_float_controls2, with_model,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strictness {
    Plain,
    NoContraction,
    TiesToEven,
    DenormPreserve,
    SpecialsPreserve,
    FloatControls2,
}

impl Strictness {
    fn features(self) -> Features {
        let mut controls = FloatControls::default();
        match self {
            Self::Plain => return all_controls(),
            Self::FloatControls2 => return with_float_controls2(),
            Self::NoContraction => {}
            Self::TiesToEven => controls.rounds_to_even = true,
            Self::DenormPreserve => controls.keeps_subnormals = true,
            Self::SpecialsPreserve => controls.keeps_specials = true,
        }
        Features {
            controls: [16, 32, 64].map(|width| (width, controls)).into(),
            ..Features::default()
        }
    }

    /// Asserts that the interpreter forbids none of the first results, and all of the second.
    #[track_caller]
    pub fn check(self, kernel: &Kernel, case: &str, permitted: &[&str], forbidden: &[&str]) {
        let mode = if self == Self::Plain { DEFAULT } else { STRICT };
        let operands = operands(kernel, case);
        let plan = Plan::alone(buffers(kernel, mode), operands);
        let label = kernel.reference.label();
        with_model(kernel, self.features(), &plan, |model| {
            for result in permitted.iter().chain(forbidden) {
                assert_eq!(
                    model.forbids(operands, results(kernel, result)),
                    forbidden.contains(result),
                    "{self:?}: {label} of {case} = {result}"
                );
            }
        });
    }
}
