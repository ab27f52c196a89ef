//! Runs float instructions on each kind of device.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};
use rug::Float;

use super::arithmetic::Site;
use super::conformant::Operation;
use super::float_table::{float_op, gives_whole_numbers, undefined};
use super::machine::{Device, Machine};
use super::span::Span;
use super::trace::{Choice, Step};
use super::value::{Name, Run, Scalar, Stop, Undefined, malformed};
use crate::number::{Dtype, Format, Kind};
use crate::reference::table::{Bound, Op, TypedOp, oracle};
use crate::reference::{NO_OPERANDS, Operands};

impl Machine<'_, '_> {
    /// Runs one component of a float instruction, or gives `None` for any other.
    pub fn float_instruction(
        &mut self,
        site: Site,
        second: bool,
        arguments: &[(Scalar, Dtype)],
    ) -> Run<Option<Scalar>> {
        use Name::{Core as C, Glsl as G};
        let reading =
            |kind: Kind, dtype: Dtype| Dtype::find(kind, dtype.bits).ok_or_else(malformed);
        let cast = |target: Dtype| Op::cast_to(target).ok_or_else(malformed);
        let result = match (site.name, arguments) {
            (C(Core::FConvert), [_]) => self.float(site, cast(site.result)?, arguments),
            (C(Core::ConvertFToS), [_]) => {
                self.float(site, cast(reading(Kind::Signed, site.result)?)?, arguments)
            }
            (C(Core::ConvertFToU), [_]) => self.float(
                site,
                cast(reading(Kind::Unsigned, site.result)?)?,
                arguments,
            ),
            (C(Core::ConvertSToF), &[(a, dtype)]) => self.float(
                site,
                cast(site.result)?,
                &[(a, reading(Kind::Signed, dtype)?)],
            ),
            (C(Core::ConvertUToF), &[(a, dtype)]) => self.float(
                site,
                cast(site.result)?,
                &[(a, reading(Kind::Unsigned, dtype)?)],
            ),
            (G(Glsl::Modf | Glsl::ModfStruct), [_]) => {
                self.float(site, if second { Op::Trunc } else { Op::Modf }, arguments)
            }
            (G(Glsl::Frexp | Glsl::FrexpStruct), &[argument]) if second => {
                self.exponent(site, argument)
            }
            (G(Glsl::Ldexp), &[a, (Scalar::Bits(exponent), dtype)]) => {
                let exponent = Dtype::I32
                    .at_ordinal(dtype.sign_extend(exponent).clamp(-1 << 20, 1 << 20).into());
                self.float(site, Op::Ldexp, &[a, (Scalar::Bits(exponent), Dtype::I32)])
            }
            (G(Glsl::Step), &[edge, x]) => {
                let below = self.float(
                    Site {
                        result: Dtype::BOOL,
                        ..site
                    },
                    Op::Less,
                    &[x, edge],
                )?;
                Ok(self.settle(below).map_or_else(
                    |unknown| unknown,
                    |below| Scalar::Bits(site.result.nearest(1.0 - below as f64)),
                ))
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

    /// The second result of Frexp.
    fn exponent(&mut self, site: Site, (scalar, dtype): (Scalar, Dtype)) -> Run<Scalar> {
        let bits = match self.settle(scalar) {
            Ok(bits) => bits,
            Err(unknown) => return Ok(unknown),
        };
        let significand = self.float(site, Op::Frexp, &[(Scalar::Bits(bits), dtype)])?;
        let exponent = oracle::expected(
            TypedOp {
                op: Op::Frexp,
                dtype,
            },
            [bits, 0, 0, 0],
        )[1];
        Ok(match self.span_of(significand, dtype) {
            // The operand is zero, or was taken for zero.
            Ok(span) if dtype.is_subnormal(bits) && span.magnitude() < 0.5 => Scalar::Bits(0),
            Ok(_) => Scalar::Bits(site.result.at_ordinal(Dtype::I32.ordinal(exponent))),
            Err(unknown) => unknown,
        })
    }

    pub fn float(&mut self, site: Site, op: Op, arguments: &[(Scalar, Dtype)]) -> Run<Scalar> {
        let signature = TypedOp {
            op,
            dtype: arguments.first().ok_or_else(malformed)?.1,
        };
        let converts = matches!(op, Op::Cast(target) if target.is_float());
        if signature.arity() != arguments.len() || !(signature.dtype.is_float() || converts) {
            return Err(malformed());
        }
        // A value that does not fit an integer makes the whole run undefined.
        let to_integer = matches!(op, Op::Cast(_)) && !converts;
        let spans = match arguments
            .iter()
            .map(|&(scalar, dtype)| self.span_of(scalar, dtype))
            .collect()
        {
            Ok(spans) => spans,
            Err(unknown) if to_integer => return self.undefined_behaviour(unknown.steering()),
            Err(unknown) => return Ok(unknown),
        };
        let mut liberties = self.module.liberties(site, signature);
        if self.is_relaxed(site.id) {
            liberties = liberties.relax();
        }
        let operation = Operation {
            site,
            signature,
            liberties,
            spans,
        };
        if let Some(when) = undefined(site.name, signature, &operation.spans) {
            let why = Undefined {
                instruction: site.name,
                when,
            };
            return if to_integer {
                self.undefined_behaviour(Stop::Undefined(why))
            } else {
                Ok(Scalar::Poison(why))
            };
        }
        if self
            .search()
            .is_some_and(|search| self.trace.len() >= search.ideal_steps)
        {
            self.trace.push(step(&operation));
            return Ok(self.conformant(operation, arguments));
        }
        let mut operands = NO_OPERANDS;
        for (bits, &(scalar, _)) in operands.iter_mut().zip(arguments) {
            *bits = self.settle(scalar).map_err(Scalar::steering)?;
        }
        Ok(Scalar::Bits(self.on_one_device(operation, operands)))
    }

    fn on_one_device(&mut self, mut operation: Operation, operands: Operands) -> u64 {
        let Operation {
            site,
            signature,
            liberties,
            ..
        } = operation;
        let output = signature.output(0);
        let truth = oracle::truth(signature, operands);
        let ideal = match operation.unordered() {
            Some(holds) => holds.into(),
            None if signature.op == Op::Sign && operation.spans[0].is_nan() => 0,
            None => truth.expected[0],
        };
        let step = step(&operation);
        self.select_beside_nan(&mut operation);
        if let Device::Emulated(pick) = &mut self.device {
            let permitted = operation
                .permitted()
                .map(|span| (output.nearest(span.low), output.nearest(span.high)));
            return pick(&Choice {
                instruction: site.name,
                signature,
                operands,
                ideal,
                permitted,
            });
        }
        let met = || signature.inputs().zip(operands).chain([(output, ideal)]);
        let is_tiny = |(value, format): (&Float, Format)| {
            !value.is_zero() && *value.as_abs() < format.min_normal()
        };
        let underflows = operation.scales_far_down()
            || truth
                .value
                .as_ref()
                .zip(output.format())
                .is_some_and(is_tiny);
        self.trace.push(Step {
            rounded: truth
                .value
                .is_some_and(|value| !value.is_nan() && value != output.to_f64(ideal)),
            may_flush: !liberties.keeps_subnormals
                && (underflows || met().any(|(dtype, bits)| dtype.is_subnormal(bits))),
            may_assume_finite: met()
                .any(|(dtype, bits)| liberties.loosen(Span::of(dtype, bits)).is_none()),
            ..step
        });
        ideal
    }
}

/// What is known of a step before it is run.
fn step(operation: &Operation) -> Step {
    let op = operation.signature.op;
    let exact = op.row().vulkan == Bound::Exact || gives_whole_numbers(op);
    Step {
        instruction: operation.site.name,
        signature: operation.signature,
        rounded: false,
        may_flush: false,
        may_assume_finite: false,
        meets_nan: operation.spans.iter().any(|span| span.is_nan()),
        may_drop: operation.liberties.drops_conversion,
        may_rearrange: operation.liberties.rearranges && !exact,
    }
}
