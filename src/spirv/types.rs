//! The types that the interpreter models.

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Word};

use super::query::{id, ids, literal};
use crate::number::{Dtype, Kind};

#[derive(Clone, Debug)]
pub enum Type {
    Scalar(Dtype),
    Vector {
        element: Word,
        len: u32,
    },
    /// Its length is the id of a constant.
    Array {
        element: Word,
        len: Option<Word>,
    },
    Struct(Vec<Word>),
    Pointer(Word),
}

/// A scalar or a vector.
#[derive(Clone, Copy)]
pub struct NumericType {
    pub dtype: Dtype,
    /// `None` for a scalar.
    pub len: Option<usize>,
}

impl Type {
    /// `None` unless the instruction declares a type that is modelled.
    pub fn parse(instruction: &Instruction) -> Option<Self> {
        let number = |index: usize| Some(literal(instruction.operands.get(index)?)? as u32);
        let part = |index: usize| id(instruction, index).ok();
        Some(match instruction.class.opcode {
            Op::TypeBool => Type::Scalar(Dtype::BOOL),
            Op::TypeInt => {
                let kind = match number(1)? {
                    0 => Kind::Unsigned,
                    _ => Kind::Signed,
                };
                Type::Scalar(Dtype::find(kind, number(0)?)?)
            }
            // A second operand names another encoding than IEEE 754's.
            Op::TypeFloat if instruction.operands.len() == 1 => match number(0)? {
                16 => Type::Scalar(Dtype::F16),
                32 => Type::Scalar(Dtype::F32),
                64 => Type::Scalar(Dtype::F64),
                _ => return None,
            },
            Op::TypeVector => Type::Vector {
                element: part(0)?,
                len: number(1).filter(|len| (2..=4).contains(len))?,
            },
            Op::TypeArray | Op::TypeRuntimeArray => Type::Array {
                element: part(0)?,
                len: part(1),
            },
            Op::TypeStruct => Type::Struct(ids(instruction).collect()),
            Op::TypePointer => Type::Pointer(part(1)?),
            _ => return None,
        })
    }
}

/// The bytes that a number takes in a buffer. A boolean has no place in one, and takes none.
pub fn byte_width(dtype: Dtype) -> usize {
    dtype.bits as usize / 8
}
