//! Instructions that are run as the formulas which define them. They are never grounds for an accusation.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::arithmetic::Site;
use super::machine::Machine;
use super::value::{Name, Run, Scalar, malformed};
use crate::number::Dtype;
use crate::reference::table::Op;

impl Machine<'_, '_> {
    /// The arguments of OpDot are the components of its first vector, then those of its second.
    pub fn formula(&mut self, site: Site, arguments: &[(Scalar, Dtype)]) -> Run<Scalar> {
        // Every equivalent formula is allowed too, so the error of this one bounds nothing.
        if self.search().is_some_and(|search| !search.samples) {
            return Ok(Scalar::Unknown(
                "an instruction that may be computed by any equivalent formula",
            ));
        }
        let dtype = site.result;
        let constant = |value: f64| (Scalar::Bits(dtype.nearest(value)), dtype);
        let mut apply = |op: Op, arguments: &[(Scalar, Dtype)]| {
            Run::Ok((self.float(site, op, arguments)?, dtype))
        };
        let result = match (site.name, arguments) {
            (Name::Glsl(Glsl::Radians), &[x]) => {
                apply(Op::Multiply, &[x, constant(1f64.to_radians())])?
            }
            (Name::Glsl(Glsl::Degrees), &[x]) => {
                apply(Op::Multiply, &[x, constant(1f64.to_degrees())])?
            }
            (Name::Glsl(Glsl::FMix), &[x, y, weight]) => {
                let rest = apply(Op::Subtract, &[constant(1.0), weight])?;
                let terms = [
                    apply(Op::Multiply, &[x, rest])?,
                    apply(Op::Multiply, &[y, weight])?,
                ];
                apply(Op::Add, &terms)?
            }
            (Name::Core(Core::QuantizeToF16), &[x]) => {
                let half = match apply(Op::Cast(&Dtype::F16), &[x])?.0 {
                    Scalar::Bits(bits) => Scalar::Bits(Dtype::F16.flushed(bits)),
                    range => range,
                };
                apply(Op::Cast(&Dtype::F32), &[(half, Dtype::F16)])?
            }
            (Name::Core(Core::Dot), [_, _, ..]) => {
                let (left, right) = arguments.split_at(arguments.len() / 2);
                let mut sum = apply(Op::Multiply, &[left[0], right[0]])?;
                for (&a, &b) in left.iter().zip(right).skip(1) {
                    let product = apply(Op::Multiply, &[a, b])?;
                    sum = apply(Op::Add, &[sum, product])?;
                }
                sum
            }
            _ => return Err(malformed()),
        };
        Ok(result.0)
    }
}
