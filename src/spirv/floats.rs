//! Runs float instructions on each kind of device.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::arithmetic::Site;
use super::float_table::{comparison_with_nan, float_op, undefined};
use super::machine::{Device, Machine};
use super::precision::{self, Span};
use super::trace::{Choice, Step};
use super::value::{Name, Run, Scalar, Stop, Undefined, malformed};
use crate::number::{Dtype, Kind};
use crate::op::{Bound, Op, Signature};
use crate::oracle;

impl Machine<'_, '_> {
    /// Runs one component of a float instruction, or gives `None` for any other.
    pub fn float_instruction(
        &mut self,
        site: Site,
        second: bool,
        arguments: &[(Scalar, Dtype)],
    ) -> Run<Option<Scalar>> {
        use Name::{Core as C, Glsl as G};
        let reading = |kind: Kind, dtype: Dtype| Dtype::find(kind, dtype.bits).ok_or_else(malformed);
        let cast = |target: Dtype| Op::cast_to(target).ok_or_else(malformed);
        let result = match (site.name, arguments) {
            (C(Core::FConvert), [_]) => self.float(site, cast(site.result)?, arguments),
            (C(Core::ConvertFToS), [_]) => self.float(site, cast(reading(Kind::Signed, site.result)?)?, arguments),
            (C(Core::ConvertFToU), [_]) => self.float(site, cast(reading(Kind::Unsigned, site.result)?)?, arguments),
            (C(Core::ConvertSToF), &[(a, dtype)]) => {
                self.float(site, cast(site.result)?, &[(a, reading(Kind::Signed, dtype)?)])
            }
            (C(Core::ConvertUToF), &[(a, dtype)]) => {
                self.float(site, cast(site.result)?, &[(a, reading(Kind::Unsigned, dtype)?)])
            }
            (G(Glsl::Modf | Glsl::ModfStruct), [_]) => {
                self.float(site, if second { Op::Trunc } else { Op::Modf }, arguments)
            }
            (G(Glsl::Frexp | Glsl::FrexpStruct), &[(a, dtype)]) if second => {
                Ok(match (self.float(site, Op::Frexp, arguments)?, a) {
                    (Scalar::Bits(significand), _) if dtype.is_subnormal(significand) => Scalar::Bits(0),
                    (Scalar::Bits(_), Scalar::Bits(a)) => {
                        let exponent = oracle::expected(Signature { op: Op::Frexp, dtype }, [a, 0, 0])[1];
                        Scalar::Bits(site.result.at_ordinal(Dtype::I32.ordinal(exponent)))
                    }
                    (poison @ Scalar::Poison(_), _) => poison,
                    _ => Scalar::Free,
                })
            }
            (G(Glsl::Ldexp), &[a, (Scalar::Bits(exponent), dtype)]) => {
                let exponent = Dtype::I32.at_ordinal(dtype.sign_extend(exponent).clamp(-1 << 20, 1 << 20).into());
                self.float(site, Op::Ldexp, &[a, (Scalar::Bits(exponent), Dtype::I32)])
            }
            (G(Glsl::Step), &[edge, x]) => {
                let below = self.float(Site { result: Dtype::BOOL, ..site }, Op::Less, &[x, edge])?;
                Ok(if let Scalar::Bits(below) = below {
                    Scalar::Bits(site.result.nearest(1.0 - below as f64))
                } else {
                    below
                })
            }
            (C(Core::QuantizeToF16) | G(Glsl::FMix | Glsl::Radians | Glsl::Degrees), _) => {
                self.formula(site, arguments)
            }
            (name, _) => match float_op(name) {
                Some(op) => self.float(site, op, arguments),
                None => return Ok(None),
            },
        };
        result.map(Some)
    }

    pub fn float(&mut self, site: Site, op: Op, arguments: &[(Scalar, Dtype)]) -> Run<Scalar> {
        let signature = Signature { op, dtype: arguments.first().ok_or_else(malformed)?.1 };
        let converts = matches!(op, Op::Cast(target) if target.is_float());
        if signature.arity() != arguments.len() || !(signature.dtype.is_float() || converts) {
            return Err(malformed());
        }
        // A value that could be anything may not fit an integer, and then the whole run is undefined.
        let pass_on = |unknown: Scalar| match op {
            Op::Cast(_) if !converts => Err(unknown.steering()),
            _ => Ok(unknown),
        };
        if let Some(&(unknown, _)) =
            arguments.iter().find(|(scalar, _)| matches!(scalar, Scalar::Poison(_) | Scalar::Free))
        {
            return pass_on(unknown);
        }
        let mut liberties = self.module.liberties(site, signature);
        let mut operands = [0; 3];
        let mut spans = Vec::new();
        for (index, &(scalar, dtype)) in arguments.iter().enumerate() {
            let span = match scalar {
                Scalar::Within(span) if self.spans[span].1 == dtype && self.spans[span].2.is_none() => {
                    Some(self.spans[span].0)
                }
                Scalar::Nan if dtype.is_float() => Some(Span::point(f64::NAN)),
                _ => self.settle(scalar).ok().inspect(|&bits| operands[index] = bits).map(|bits| Span::of(dtype, bits)),
            };
            let Some(span) = span else { return pass_on(Scalar::Free) };
            spans.push(span);
        }
        if let Some(when) = undefined(site.name, signature, &spans) {
            let why = Undefined { instruction: site.name, when };
            return if matches!(op, Op::Cast(_)) { Err(Stop::Undefined(why)) } else { Ok(Scalar::Poison(why)) };
        }
        // These jump when a subnormal is flushed. One span would hold every value between the two results too.
        if let (Op::Frexp | Op::Floor | Op::Ceil, Device::Conformant(forks)) = (op, &mut self.device)
            && signature.dtype.is_subnormal(operands[0])
        {
            match forks.choose(if op == Op::Frexp { 3 } else { 2 }) {
                0 => liberties.keeps_subnormals = true,
                // Frexp of zero is its operand, which a device may have flushed only to look at.
                2 => return Ok(Scalar::Bits(operands[0])),
                _ => spans[0] = Span::point(0.0),
            }
        }
        let unordered = spans.iter().any(|span| span.low.is_nan()).then(|| comparison_with_nan(site.name)).flatten();
        let permitted = || match unordered {
            Some(holds) => liberties.keeps_specials.then(|| Span::point(f64::from(u8::from(holds)))),
            None => precision::permitted(signature, &spans, liberties),
        };
        let output = signature.output(0);
        let exact = op.row().vulkan == Bound::Exact || matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::Round);
        let step = Step {
            instruction: site.name,
            signature,
            rounded: false,
            may_flush: false,
            may_assume_finite: false,
            may_rearrange: liberties.rearranges && !exact,
        };
        if matches!(self.device, Device::Conformant(_)) {
            self.trace.push(step);
            return Ok(permitted().map_or(Scalar::Free, |span| self.any_of(span, output)));
        }
        let truth = oracle::truth(signature, operands);
        let ideal = match unordered {
            Some(holds) => holds.into(),
            None if op == Op::Sign && spans[0].low.is_nan() => 0,
            None => truth.expected[0],
        };
        if let Device::Emulated(pick) = &mut self.device {
            let permitted = permitted().map(|span| (output.nearest(span.low), output.nearest(span.high)));
            return Ok(Scalar::Bits(pick(&Choice { instruction: site.name, signature, operands, ideal, permitted })));
        }
        let met = || signature.inputs().zip(operands).chain([(output, ideal)]);
        let rounded = truth.value.is_some_and(|value| !value.is_nan() && value != output.to_f64(ideal));
        self.trace.push(Step {
            rounded,
            may_flush: !liberties.keeps_subnormals && met().any(|(dtype, bits)| dtype.is_subnormal(bits)),
            may_assume_finite: met().any(|(dtype, bits)| liberties.loosen(Span::of(dtype, bits)).is_none()),
            ..step
        });
        Ok(Scalar::Bits(ideal))
    }
}
