//! Float instructions, under the module's own decorations and modes.

use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode as Flags, GlslStd450Op as Glsl, Op as Core};
use rug::float::Round;

use super::arithmetic::Site;
use super::machine::{Device, Machine};
use super::precision::{self, Liberties, Span};
use super::value::{Name, Run, Scalar, Stop, Undefined, Value, malformed};
use crate::number::{Dtype, Kind};
use crate::op::{Bound, Op, Operands, Signature};
use crate::oracle;

/// A span with more members is not tried one by one.
const MAX_MEMBERS: i128 = 16;

/// One arithmetic result for an emulated device to pick.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub instruction: Name,
    pub signature: Signature,
    pub operands: Operands,
    pub ideal: u64,
    /// The least and greatest result that Vulkan permits; `None` if it permits any.
    pub permitted: Option<(u64, u64)>,
}

/// One float instruction, as the ideal device ran it.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub instruction: Name,
    pub signature: Signature,
    /// Its true result was not representable.
    pub rounded: bool,
    /// It met a subnormal that it may flush.
    pub may_flush: bool,
    /// It met an infinity or NaN that it may assume away.
    pub may_assume_finite: bool,
    /// It can round, and nothing forbids rearranging it with its neighbours.
    pub may_rearrange: bool,
}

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
        if let Some(&(unknown, _)) =
            arguments.iter().find(|(scalar, _)| matches!(scalar, Scalar::Poison(_) | Scalar::Free))
        {
            return Ok(unknown);
        }
        let liberties = self.liberties(site, signature);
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
            let Some(span) = span else { return Ok(Scalar::Free) };
            spans.push(span);
        }
        if let Some(when) = undefined(site.name, signature, &spans) {
            let why = Undefined { instruction: site.name, when };
            return if matches!(op, Op::Cast(_)) { Err(Stop::Undefined(why)) } else { Ok(Scalar::Poison(why)) };
        }
        let unordered = spans.iter().any(|span| span.low.is_nan()).then(|| comparison_with_nan(site.name)).flatten();
        let permitted = || match unordered {
            Some(holds) => liberties.keeps_specials.then(|| Span::point(f64::from(u8::from(holds)))),
            None => precision::permitted(signature, &spans, liberties),
        };
        let output = signature.output(0);
        if matches!(self.device, Device::Conformant(_)) {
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
        let exact = op.row().vulkan == Bound::Exact || matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::Round);
        self.trace.push(Step {
            instruction: site.name,
            signature,
            rounded,
            may_flush: !liberties.keeps_subnormals && met().any(|(dtype, bits)| dtype.is_subnormal(bits)),
            may_assume_finite: !liberties.keeps_specials && met().any(|(dtype, bits)| !dtype.to_f64(bits).is_finite()),
            may_rearrange: liberties.rearranges && !exact,
        });
        Ok(Scalar::Bits(ideal))
    }

    /// A float that has only been moved. Unless the module keeps them, even a move may lose specials and zeros' signs.
    pub fn moved(&mut self, instruction: &Instruction, value: Value) -> Value {
        let shape = instruction.result_type.and_then(|result| self.module.shape(result).ok());
        let (Device::Conformant(_), Some((dtype, _)), Some(id)) =
            (&self.device, shape.filter(|shape| shape.0.is_float()), instruction.result_id)
        else {
            return value;
        };
        match value {
            Value::Composite(parts) => {
                Value::Composite(parts.into_iter().map(|part| self.moved(instruction, part)).collect())
            }
            Value::Scalar(Scalar::Bits(bits)) if dtype.to_f64(bits) == 0.0 || !dtype.to_f64(bits).is_finite() => {
                let site = Site { name: Name::Core(Core::FNegate), id, result: dtype };
                let liberties = self.liberties(site, Signature { op: Op::Negative, dtype });
                let span = liberties.loosen(Span::of(dtype, bits));
                Value::Scalar(span.map_or(Scalar::Free, |span| self.any_of(span, dtype)))
            }
            other => other,
        }
    }

    /// The bits of a value on this path, or else what to pass on in their place.
    pub fn settle(&mut self, scalar: Scalar) -> Result<u64, Scalar> {
        match (scalar, &mut self.device) {
            (Scalar::Bits(bits), _) => Ok(bits),
            (Scalar::Within(index), Device::Conformant(forks)) => {
                let (span, dtype, settled) = &mut self.spans[index];
                let (low, high) = (dtype.ordinal(dtype.nearest(span.low)), dtype.ordinal(dtype.nearest(span.high)));
                if high - low >= MAX_MEMBERS {
                    return Err(Scalar::Free);
                }
                Ok(*settled
                    .get_or_insert_with(|| dtype.at_ordinal(low + i128::from(forks.choose((high - low + 1) as u64)))))
            }
            (Scalar::Poison(_), _) => Err(scalar),
            _ => Err(Scalar::Free),
        }
    }

    fn any_of(&mut self, span: Span, dtype: Dtype) -> Scalar {
        if span.low.is_nan() {
            return Scalar::Nan;
        } else if dtype.nearest(span.low) == dtype.nearest(span.high) {
            return Scalar::Bits(dtype.nearest(span.low));
        }
        self.spans.push((span, dtype, None));
        let within = Scalar::Within(self.spans.len() - 1);
        if dtype.is_float() { within } else { self.settle(within).map_or_else(|unknown| unknown, Scalar::Bits) }
    }

    /// Where the spec is ambiguous, this takes the reading that permits more.
    fn liberties(&self, site: Site, signature: Signature) -> Liberties {
        let module = self.module;
        let floats = || [signature.dtype, signature.output(0)].into_iter().filter(|dtype| dtype.is_float());
        let everywhere = |mode: ExecutionMode| floats().all(|dtype| module.has_mode(mode, dtype.bits));
        let flags = floats().filter_map(|dtype| module.explicit_flags(site.id, dtype)).reduce(|all, flags| all | flags);
        let lacks = |unwanted: Flags| flags.map(|flags| !flags.intersects(unwanted | Flags::FAST));
        let basic = matches!(site.name, Name::Core(opcode) if !matches!(opcode, Core::FRem | Core::FMod));
        let converts = matches!(signature.op, Op::Cast(_));
        let preserved = basic
            && everywhere(ExecutionMode::SignedZeroInfNanPreserve)
            && (!converts || site.name == Name::Core(Core::FConvert));
        // GLSL.std.450 says what only a few of its instructions do with specials, and nothing sure about their zeros.
        let defines_specials = basic || matches!(signature.op, Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::Abs);
        let rounding =
            [(ExecutionMode::RoundingModeRTE, Round::Nearest), (ExecutionMode::RoundingModeRTZ, Round::Zero)];
        let rounding = rounding.into_iter().find(|&(mode, _)| everywhere(mode)).map(|(_, round)| round);
        let own_rounding =
            site.name == Name::Glsl(Glsl::PackHalf2x16) || module.is_decorated(site.id, Decoration::FPRoundingMode);
        Liberties {
            relaxed: module.is_decorated(site.id, Decoration::RelaxedPrecision),
            keeps_specials: defines_specials && lacks(Flags::NOT_NAN | Flags::NOT_INF).unwrap_or(preserved),
            keeps_zero_signs: (basic || signature.op == Op::Abs) && lacks(Flags::NSZ).unwrap_or(preserved),
            keeps_subnormals: everywhere(ExecutionMode::DenormPreserve)
                && (signature.op.row().vulkan == Bound::Exact && signature.op != Op::Frexp
                    || basic && signature.op != Op::Divide),
            // NoContraction is defined for arithmetic, which a conversion may not be.
            rearranges: !lacks(
                Flags::ALLOW_RECIP | Flags::ALLOW_CONTRACT | Flags::ALLOW_REASSOC | Flags::ALLOW_TRANSFORM,
            )
            .unwrap_or(!converts && module.is_decorated(site.id, Decoration::NoContraction)),
            rounding: rounding.filter(|_| !own_rounding),
            any_tie: site.name == Name::Glsl(Glsl::Round),
        }
    }
}

/// When the instruction is undefined for some of these operands, says for which.
fn undefined(name: Name, signature: Signature, spans: &[Span]) -> Option<&'static str> {
    let dtype = signature.dtype;
    let holds_zero = |span: &Span| span.low <= 0.0 && span.high >= 0.0;
    let (applies, when) = match (signature.op, spans) {
        (Op::Cast(_), [a]) if dtype.is_float() => (
            ![a.low, a.high].iter().all(|&end| signature.admits([dtype.nearest(end), 0, 0])),
            "for a value that does not fit",
        ),
        (Op::Remainder | Op::Fmod, [_, b]) => (holds_zero(b), "for a zero divisor"),
        (Op::Pow, [a, b]) => {
            (a.low < 0.0 || (holds_zero(a) && b.low <= 0.0), "for a negative base, and for 0 to a power of 0 or less")
        }
        (Op::Atan2, [a, b]) => (holds_zero(a) && holds_zero(b), "when both operands are zero"),
        (Op::Frexp, [a]) => (!a.low.is_finite() || !a.high.is_finite(), "for infinity and NaN"),
        (Op::Clip, [_, low, high]) => (low.high > high.low, "for a minimum above the maximum"),
        (Op::Ldexp, [a, exponent]) if name == Name::Glsl(Glsl::Ldexp) => {
            let (format, largest) = (dtype.format()?, a.low.abs().max(a.high.abs()));
            let overflows =
                largest.is_finite() && format.round(libm::scalbn(largest, exponent.high as i32)).is_infinite();
            (
                overflows || exponent.high > f64::from(format.max_exponent() + 1),
                "for an overflow, or an exponent past the format's",
            )
        }
        _ => return None,
    };
    applies.then_some(when)
}

fn comparison_with_nan(name: Name) -> Option<bool> {
    let Name::Core(opcode) = name else { return None };
    // The twelve comparisons are numbered in a row, each ordered one just before its unordered twin.
    let comparisons = Core::FOrdEqual as u32..=Core::FUnordGreaterThanEqual as u32;
    match opcode {
        Core::IsNan | Core::IsInf => Some(opcode == Core::IsNan),
        _ => comparisons.contains(&(opcode as u32)).then(|| (opcode as u32 - comparisons.start()) % 2 == 1),
    }
}

fn float_op(name: Name) -> Option<Op> {
    Some(match name {
        Name::Core(opcode) => match opcode {
            Core::FNegate => Op::Negative,
            Core::FAdd => Op::Add,
            Core::FSub => Op::Subtract,
            Core::FMul | Core::VectorTimesScalar => Op::Multiply,
            Core::FDiv => Op::Divide,
            Core::FRem => Op::Fmod,
            Core::FMod => Op::Remainder,
            Core::IsNan => Op::Isnan,
            Core::IsInf => Op::Isinf,
            Core::FOrdEqual | Core::FUnordEqual => Op::Equal,
            Core::FOrdNotEqual | Core::FUnordNotEqual => Op::NotEqual,
            Core::FOrdLessThan | Core::FUnordLessThan => Op::Less,
            Core::FOrdLessThanEqual | Core::FUnordLessThanEqual => Op::LessEqual,
            Core::FOrdGreaterThan | Core::FUnordGreaterThan => Op::Greater,
            Core::FOrdGreaterThanEqual | Core::FUnordGreaterThanEqual => Op::GreaterEqual,
            _ => return None,
        },
        Name::Glsl(instruction) => match instruction {
            Glsl::Round | Glsl::RoundEven => Op::Round,
            Glsl::Trunc => Op::Trunc,
            Glsl::Floor => Op::Floor,
            Glsl::Ceil => Op::Ceil,
            Glsl::Fract => Op::Fract,
            Glsl::FAbs => Op::Abs,
            Glsl::FSign => Op::Sign,
            Glsl::FMin | Glsl::NMin => Op::Fmin,
            Glsl::FMax | Glsl::NMax => Op::Fmax,
            Glsl::FClamp | Glsl::NClamp => Op::Clip,
            Glsl::Fma => Op::Fma,
            Glsl::Frexp | Glsl::FrexpStruct => Op::Frexp,
            Glsl::Ldexp => Op::Ldexp,
            Glsl::Sqrt => Op::Sqrt,
            Glsl::InverseSqrt => Op::Rsqrt,
            Glsl::Exp => Op::Exp,
            Glsl::Exp2 => Op::Exp2,
            Glsl::Log => Op::Log,
            Glsl::Log2 => Op::Log2,
            Glsl::Pow => Op::Pow,
            Glsl::Sin => Op::Sin,
            Glsl::Cos => Op::Cos,
            Glsl::Tan => Op::Tan,
            Glsl::Asin => Op::Asin,
            Glsl::Acos => Op::Acos,
            Glsl::Atan => Op::Atan,
            Glsl::Atan2 => Op::Atan2,
            Glsl::Sinh => Op::Sinh,
            Glsl::Cosh => Op::Cosh,
            Glsl::Tanh => Op::Tanh,
            Glsl::Asinh => Op::Asinh,
            Glsl::Acosh => Op::Acosh,
            Glsl::Atanh => Op::Atanh,
            _ => return None,
        },
    })
}
