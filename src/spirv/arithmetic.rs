//! Instructions that compute: which op each one is, and the bit operations that are no op.

use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Core, Word};
use smallvec::SmallVec;

use super::machine::{Device, Machine};
use super::module::{Type, id, literal};
use super::trace::Choice;
use super::value::{Name, Run, Scalar, Stop, Undefined, Value, malformed, unmodelled};
use crate::number::{Dtype, Kind};
use crate::reference::Operands;
use crate::reference::table::{Family, Op, TypedOp, oracle};

/// One component of each operand, with its dtype.
pub type Arguments = SmallVec<[(Scalar, Dtype); 4]>;

/// One component's worth of an instruction.
#[derive(Clone, Copy)]
pub struct Site {
    pub name: Name,
    pub id: Word,
    pub result: Dtype,
}

impl Machine<'_, '_> {
    pub fn compute(&mut self, instruction: &Instruction) -> Run<Value> {
        let (name, first) = match instruction.class.opcode {
            Core::ExtInst if Some(id(instruction, 0)?) == self.module.glsl_set => {
                let number = instruction.operands.get(1).and_then(literal);
                (
                    Name::Glsl(
                        number
                            .and_then(|number| Glsl::from_u32(number as u32))
                            .ok_or_else(malformed)?,
                    ),
                    2,
                )
            }
            opcode => (Name::Core(opcode), 0),
        };
        let (Some(result_type), Some(result)) = (instruction.result_type, instruction.result_id)
        else {
            return unmodelled(name);
        };
        if [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap]
            .iter()
            .any(|&promise| self.module.is_decorated(result, promise))
        {
            return unmodelled(format_args!("{name} with a promise not to wrap"));
        }
        let ids: Vec<Word> = instruction
            .operands
            .iter()
            .skip(first)
            .filter_map(|operand| operand.id_ref_any())
            .collect();
        let outcome = self.combine(name, result, result_type, &ids);
        outcome.map_err(|stop| {
            if matches!(stop, Stop::Unmodelled(_)) {
                Stop::Unmodelled(name.to_string())
            } else {
                stop
            }
        })
    }

    fn combine(
        &mut self,
        name: Name,
        id: Word,
        result_type: Word,
        operands: &[Word],
    ) -> Run<Value> {
        use Name::{Core as C, Glsl as G};
        match (name, operands) {
            (C(Core::Select), &[condition, yes, no])
                if matches!(self.value(condition)?, Value::Scalar(_)) =>
            {
                match self.decide(self.value(condition)?.scalar()?) {
                    Ok(holds) => self.value(if holds { yes } else { no }).cloned(),
                    Err(unknown) => self.filled(result_type, unknown),
                }
            }
            (C(Core::Bitcast), &[source]) => {
                let from = self.module.shape(self.module.type_of(source)?)?.0;
                self.bitcast(
                    &self.value(source)?.clone(),
                    from,
                    self.module.shape(result_type)?,
                )
            }
            (G(Glsl::PackDouble2x32), &[source]) => {
                let double = self
                    .bitcast(&self.value(source)?.clone(), Dtype::U32, (Dtype::F64, None))?
                    .scalar()?;
                Ok(Value::Scalar(self.repacked(
                    Site {
                        name,
                        id,
                        result: Dtype::F64,
                    },
                    double,
                )))
            }
            (G(Glsl::UnpackDouble2x32), &[source]) => {
                let double = self.repacked(
                    Site {
                        name,
                        id,
                        result: Dtype::F64,
                    },
                    self.value(source)?.scalar()?,
                );
                self.bitcast(
                    &Value::Scalar(double),
                    Dtype::F64,
                    self.module.shape(result_type)?,
                )
            }
            (C(Core::Dot), &[left, right]) => {
                let result = self.module.shape(result_type)?.0;
                let components = self
                    .value(left)?
                    .components()
                    .iter()
                    .chain(self.value(right)?.components());
                let arguments = components
                    .map(|part| Ok((part.scalar()?, result)))
                    .collect::<Run<Arguments>>()?;
                self.formula(Site { name, id, result }, &arguments)
                    .map(Value::Scalar)
            }
            (G(Glsl::PackHalf2x16), &[source]) => {
                let site = Site {
                    name,
                    id,
                    result: Dtype::F16,
                };
                let halves = self.map(Some(2), &[source], |machine, arguments| {
                    machine.float(site, Op::Cast(&Dtype::F16), arguments)
                })?;
                self.bitcast(&halves, Dtype::F16, self.module.shape(result_type)?)
            }
            (G(Glsl::UnpackHalf2x16), &[source]) => {
                let halves = self.bitcast(
                    &self.value(source)?.clone(),
                    Dtype::U32,
                    (Dtype::F16, Some(2)),
                )?;
                let site = Site {
                    name,
                    id,
                    result: Dtype::F32,
                };
                let widened = halves.components().iter().map(|half| {
                    self.float(site, Op::Cast(&Dtype::F32), &[(half.scalar()?, Dtype::F16)])
                        .map(Value::Scalar)
                });
                widened.collect::<Run<_>>().map(Value::Composite)
            }
            (C(Core::Any | Core::All), &[vector]) => {
                let mut truths = Vec::new();
                for component in self.value(vector)?.clone().components() {
                    match self.settle(component.scalar()?) {
                        Ok(bits) => truths.push(bits),
                        Err(unknown) => return Ok(Value::Scalar(unknown)),
                    }
                }
                Ok(Value::bits(
                    if name == C(Core::Any) {
                        truths.contains(&1)
                    } else {
                        !truths.contains(&0)
                    }
                    .into(),
                ))
            }
            (G(Glsl::Modf | Glsl::Frexp), &[source, pointer]) => {
                let Type::Pointer(second_type) =
                    *self.module.get_type(self.module.type_of(pointer)?)?
                else {
                    return Err(malformed());
                };
                let second = self.part(name, id, second_type, &[source], true)?;
                self.store(&self.value(pointer)?.clone(), second)?;
                self.part(name, id, result_type, &[source], false)
            }
            _ => match self.module.get_type(result_type)? {
                Type::Struct(members) if members.len() == 2 => Ok(Value::Composite(vec![
                    self.part(name, id, members[0], operands, false)?,
                    self.part(name, id, members[1], operands, true)?,
                ])),
                _ => self.part(name, id, result_type, operands, false),
            },
        }
    }

    /// The first or second result of an instruction that works on each component alone.
    fn part(
        &mut self,
        name: Name,
        id: Word,
        result_type: Word,
        operands: &[Word],
        second: bool,
    ) -> Run<Value> {
        let (result, len) = self.module.shape(result_type)?;
        self.map(len, operands, |machine, arguments| {
            let mut arguments = Arguments::from_slice(arguments);
            if machine.is_relaxed(id) {
                arguments
                    .iter_mut()
                    .for_each(|(scalar, dtype)| *scalar = machine.cut(*scalar, *dtype));
            }
            machine.component(Site { name, id, result }, second, &arguments)
        })
    }

    /// Applies `function` to each component. A scalar operand serves them all.
    fn map(
        &mut self,
        len: Option<usize>,
        operands: &[Word],
        mut function: impl FnMut(&mut Self, &[(Scalar, Dtype)]) -> Run<Scalar>,
    ) -> Run<Value> {
        let mut component = |index: usize| {
            let argument = |&operand: &Word| {
                let value = self.value(operand)?;
                Ok((
                    value.components().get(index).unwrap_or(value).scalar()?,
                    self.module.shape(self.module.type_of(operand)?)?.0,
                ))
            };
            let arguments = operands.iter().map(argument).collect::<Run<Arguments>>()?;
            function(self, &arguments).map(Value::Scalar)
        };
        match len {
            Some(len) => (0..len)
                .map(component)
                .collect::<Run<_>>()
                .map(Value::Composite),
            None => component(0),
        }
    }

    fn bitcast(
        &mut self,
        value: &Value,
        from: Dtype,
        (to, len): (Dtype, Option<usize>),
    ) -> Run<Value> {
        if from.bits == to.bits {
            return Ok(value.clone());
        }
        let (mut bytes, mut unknown) = (Vec::new(), None);
        for component in value.components() {
            let bits = self
                .settle(component.scalar()?)
                .inspect_err(|&scalar| unknown = Some(scalar))
                .unwrap_or(0);
            bytes.extend(&bits.to_le_bytes()[..from.bits as usize / 8]);
        }
        let join = |bytes: &[u8]| {
            Value::Scalar(unknown.unwrap_or(Scalar::Bits(crate::number::little_endian(bytes))))
        };
        Ok(if len.is_some() {
            Value::Composite(
                bytes
                    .chunks((to.bits as usize / 8).max(1))
                    .map(join)
                    .collect(),
            )
        } else {
            join(&bytes)
        })
    }

    fn component(
        &mut self,
        site: Site,
        second: bool,
        arguments: &[(Scalar, Dtype)],
    ) -> Run<Scalar> {
        if let (Name::Core(Core::Select), &[(condition, _), (yes, _), (no, _)]) =
            (site.name, arguments)
        {
            return Ok(self
                .decide(condition)
                .map_or_else(|unknown| unknown, |holds| if holds { yes } else { no }));
        }
        if let Some(result) = self.float_instruction(site, second, arguments)? {
            return Ok(result);
        }
        let dtype = arguments
            .first()
            .filter(|_| arguments.len() <= 4)
            .ok_or_else(malformed)?
            .1;
        let (mut bits, mut unknown) = ([0; 4], None);
        for (slot, &(scalar, _)) in bits.iter_mut().zip(arguments) {
            *slot = self
                .settle(scalar)
                .inspect_err(|&scalar| unknown = Some(scalar))
                .unwrap_or(1);
        }
        let operation = integer_op(site.name, second);
        // An unknown operand may make a division undefined, and with it the whole run. An unknown divisor reads as 1.
        if let (Some(unknown), Some((op, _))) = (unknown, operation)
            && op.row().family == Family::Division
            && [0, 1, dtype.mask()].contains(&bits[1])
        {
            return self.undefined_behaviour(unknown.steering());
        }
        let result = match operation {
            Some((op, kind)) => self.integer(
                site,
                TypedOp {
                    op,
                    dtype: Dtype::find(kind, dtype.bits).ok_or_else(malformed)?,
                },
                [bits[0], bits[1], bits[2], 0],
            ),
            None => bit_operation(site, dtype, bits),
        };
        match (unknown, result) {
            (Some(unknown), Ok(_) | Err(Stop::Undefined(_))) => Ok(unknown),
            (_, result) => result,
        }
    }

    fn integer(&mut self, site: Site, signature: TypedOp, operands: Operands) -> Run<Scalar> {
        let undefined = |when| Undefined {
            instruction: site.name,
            when,
        };
        let [a, b, c, _] = operands.map(|bits| signature.dtype.ordinal(bits));
        match signature.op {
            Op::LeftShift | Op::RightShift if !signature.admits(operands) => {
                return Ok(Scalar::Poison(undefined(
                    "for a shift by the width or more",
                )));
            }
            _ if !signature.admits(operands) => {
                return self.undefined_behaviour(Stop::Undefined(undefined(
                    "for a zero divisor, and for MIN / -1",
                )));
            }
            Op::Remainder | Op::Fmod if (a < 0 || b < 0) && !self.module.maintenance8 => {
                return Ok(Scalar::Poison(undefined(
                    "for a negative operand, unless the maintenance8 feature is enabled",
                )));
            }
            Op::Clip if b > c => {
                return Ok(Scalar::Poison(undefined("for a minimum above the maximum")));
            }
            _ => {}
        }
        if !self.integer_instructions.contains(&site.name) {
            self.integer_instructions.push(site.name);
        }
        let ideal = oracle::expected(signature, operands)[0];
        Ok(Scalar::Bits(match &mut self.device {
            Device::Emulated(pick) => pick(&Choice {
                instruction: site.name,
                signature,
                operands,
                ideal,
                permitted: Some((ideal, ideal)),
            }),
            _ => ideal,
        }))
    }
}

/// The op of an integer instruction's first or second result, and how it reads its operands.
fn integer_op(name: Name, second: bool) -> Option<(Op, Kind)> {
    use Kind::{Signed, Unsigned};
    Some(match name {
        Name::Core(opcode) => match opcode {
            Core::UMulExtended if second => (Op::MultiplyHigh, Unsigned),
            Core::SMulExtended if second => (Op::MultiplyHigh, Signed),
            Core::IAdd => (Op::Add, Unsigned),
            Core::IAddCarry if !second => (Op::Add, Unsigned),
            Core::ISub => (Op::Subtract, Unsigned),
            Core::ISubBorrow if !second => (Op::Subtract, Unsigned),
            Core::ISubBorrow => (Op::Less, Unsigned),
            Core::IMul | Core::UMulExtended | Core::SMulExtended => (Op::Multiply, Unsigned),
            Core::SNegate => (Op::Negative, Signed),
            Core::UDiv => (Op::TruncDivide, Unsigned),
            Core::SDiv => (Op::TruncDivide, Signed),
            Core::UMod => (Op::Remainder, Unsigned),
            Core::SMod => (Op::Remainder, Signed),
            Core::SRem => (Op::Fmod, Signed),
            Core::ShiftLeftLogical => (Op::LeftShift, Unsigned),
            Core::ShiftRightLogical => (Op::RightShift, Unsigned),
            Core::ShiftRightArithmetic => (Op::RightShift, Signed),
            Core::ULessThan => (Op::Less, Unsigned),
            Core::SLessThan => (Op::Less, Signed),
            Core::ULessThanEqual => (Op::LessEqual, Unsigned),
            Core::SLessThanEqual => (Op::LessEqual, Signed),
            Core::UGreaterThan => (Op::Greater, Unsigned),
            Core::SGreaterThan => (Op::Greater, Signed),
            Core::UGreaterThanEqual => (Op::GreaterEqual, Unsigned),
            Core::SGreaterThanEqual => (Op::GreaterEqual, Signed),
            _ => return None,
        },
        Name::Glsl(instruction) => match instruction {
            Glsl::SAbs => (Op::Abs, Signed),
            Glsl::SSign => (Op::Sign, Signed),
            Glsl::UMin => (Op::Minimum, Unsigned),
            Glsl::SMin => (Op::Minimum, Signed),
            Glsl::UMax => (Op::Maximum, Unsigned),
            Glsl::SMax => (Op::Maximum, Signed),
            Glsl::UClamp => (Op::Clip, Unsigned),
            Glsl::SClamp => (Op::Clip, Signed),
            _ => return None,
        },
    })
}

fn bit_operation(site: Site, dtype: Dtype, [a, b, c, d]: [u64; 4]) -> Run<Scalar> {
    use Name::{Core as C, Glsl as G};
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    let field = |offset: u64, count: u64| {
        (offset.saturating_add(count) <= u64::from(dtype.bits))
            .then(|| (((1u128 << count) - 1) << offset) as u64)
    };
    let bits = match site.name {
        C(Core::BitwiseAnd | Core::LogicalAnd) => Some(a & b),
        C(Core::BitwiseOr | Core::LogicalOr) => Some(a | b),
        C(Core::BitwiseXor) => Some(a ^ b),
        C(Core::Not | Core::LogicalNot) => Some(!a),
        C(Core::IEqual | Core::LogicalEqual) => Some((a == b).into()),
        C(Core::INotEqual | Core::LogicalNotEqual) => Some((a != b).into()),
        C(Core::IAddCarry) => Some((a.wrapping_add(b) & dtype.mask() < a).into()),
        C(Core::UConvert) => Some(a),
        C(Core::SConvert) => Some(dtype.sign_extend(a) as u64),
        C(Core::BitCount) => Some(a.count_ones().into()),
        C(Core::BitReverse) => Some(a.reverse_bits() >> (64 - dtype.bits)),
        C(Core::BitFieldInsert) => {
            field(c, d).map(|field| a & !field | b.unbounded_shl(c as u32) & field)
        }
        C(Core::BitFieldUExtract) => field(b, c).map(|field| (a & field).unbounded_shr(b as u32)),
        C(Core::BitFieldSExtract) => field(b, c).map(|field| {
            ((a & field).unbounded_shl((64 - b - c) as u32) as i64).unbounded_shr(64 - c as u32)
                as u64
        }),
        G(Glsl::FindILsb) => Some(highest(a & a.wrapping_neg())),
        G(Glsl::FindUMsb) => Some(highest(a)),
        G(Glsl::FindSMsb) => Some(highest(if a & dtype.sign_bit() == 0 {
            a
        } else {
            !a & dtype.mask()
        })),
        name => return unmodelled(name),
    };
    let past_the_width = Scalar::Poison(Undefined {
        instruction: site.name,
        when: "for a field that passes the width",
    });
    Ok(bits.map_or(past_the_width, |bits| {
        Scalar::Bits(bits & site.result.mask())
    }))
}
