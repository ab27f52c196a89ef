//! The few types, operators and constants of one program.

use arbitrary::{Result, Unstructured};

use super::{Dialect, constants};
use crate::number::{Dtype, Kind};
use crate::reference::program::language::Language;
use crate::reference::program::operator::{ARITHMETIC, Operator};
use crate::reference::program::syntax::{MAX_LANES, Type, VALUE_OPERANDS};
use crate::reference::table::Op;

/// Compilers have the most rules for these, so they are drawn more often.
const COMMON: &[Operator] = &[
    Operator::Table(Op::Add),
    Operator::Table(Op::Subtract),
    Operator::Table(Op::Multiply),
    Operator::Table(Op::Negative),
    Operator::Table(Op::TruncDivide),
    Operator::Table(Op::Divide),
    Operator::Table(Op::LeftShift),
    Operator::Table(Op::RightShift),
    Operator::And,
];

pub struct Vocabulary {
    pub language: Language,
    /// The program's own comes first.
    pub dtypes: Vec<Dtype>,
    /// The length of its vectors, or 1 if it has none.
    pub lanes: usize,
    pub operands: usize,
    pub has_conditions: bool,
    pub has_specs: bool,
    /// Whether values pass through arrays and dynamic indices.
    pub has_memory: bool,
    /// One leaf in so many is an operand or a variable, and the others are constants.
    pub leaves_per_operand: u8,
    operators: Vec<Operator>,
    constants: Vec<(Dtype, u64)>,
}

impl Vocabulary {
    pub fn draw(bytes: &mut Unstructured, dtype: Dtype, dialect: &Dialect) -> Result<Self> {
        let mut vocabulary = Self {
            language: dialect.language,
            dtypes: draw_dtypes(bytes, dtype, dialect)?,
            lanes: match bytes.int_in_range(0..=5)? {
                0..5 => 1,
                _ => bytes.int_in_range(2..=MAX_LANES)?,
            },
            operands: bytes.int_in_range(1..=VALUE_OPERANDS)?,
            has_conditions: bytes.arbitrary()?,
            has_specs: bytes.int_in_range(0..=9)? == 9,
            has_memory: bytes.int_in_range(0..=15)? == 15,
            leaves_per_operand: *bytes.choose(&[1, 1, 1, 1, 1, 2, 2, 8])?,
            operators: Vec::new(),
            constants: Vec::new(),
        };
        for dtype in vocabulary.dtypes.clone() {
            vocabulary.add_operators(bytes, dtype)?;
            vocabulary.add_constants(bytes, dtype)?;
        }
        Ok(vocabulary)
    }

    pub fn allows(&self, operator: impl Into<Operator>, ty: Type) -> bool {
        let operator = operator.into();
        operator.takes(ty) && self.language.generates(operator, ty)
    }

    /// Those that give the type which they take.
    pub fn operators_for(&self, ty: Type) -> Vec<Operator> {
        self.allowed(&self.operators, ty)
    }

    /// Never empty.
    pub fn constants_for(&self, dtype: Dtype) -> Vec<u64> {
        let own = self.constants.iter().filter(|&&(each, _)| each == dtype);
        let mut constants: Vec<_> = own.map(|&(_, bits)| bits).collect();
        if constants.is_empty() {
            let convert = |&(from, bits): &(Dtype, u64)| constants::convert(from, bits, dtype);
            constants.extend(self.constants.iter().map(convert));
        }
        constants
    }

    fn allowed(&self, operators: &[Operator], ty: Type) -> Vec<Operator> {
        let mut operators = operators.to_vec();
        operators.retain(|&operator| self.allows(operator, ty));
        operators
    }

    fn add_operators(&mut self, bytes: &mut Unstructured, dtype: Dtype) -> Result<()> {
        let ty = Type::scalar(dtype);
        if self.operators_for(ty).len() > 1 {
            return Ok(());
        }
        let choices = self.allowed(&[ARITHMETIC, COMMON].concat(), ty);
        for _ in 0..bytes.int_in_range(2..=5)? {
            self.operators.push(*bytes.choose(&choices)?);
        }
        Ok(())
    }

    fn add_constants(&mut self, bytes: &mut Unstructured, dtype: Dtype) -> Result<()> {
        for _ in 0..bytes.int_in_range(2..=3)? {
            let bits = match self.constants.first() {
                Some(&(first, bits)) if first != dtype && bytes.ratio(1, 4)? => {
                    constants::convert(first, bits, dtype)
                }
                _ => constants::draw(bytes, dtype)?,
            };
            self.constants.push((dtype, bits));
        }
        Ok(())
    }
}

fn draw_dtypes(bytes: &mut Unstructured, dtype: Dtype, dialect: &Dialect) -> Result<Vec<Dtype>> {
    let mut dtypes = vec![dtype];
    let mut alike = dialect.dtypes.clone();
    alike.retain(|other| other.is_float() == dtype.is_float());
    for _ in 0..*bytes.choose(&[0, 0, 0, 1, 1, 1, 2, 2])? {
        let other = match bytes.int_in_range(0..=7)? {
            0 | 1 => with_other_sign(*bytes.choose(&dtypes)?),
            2..7 => *bytes.choose(&alike)?,
            _ => *bytes.choose(&dialect.dtypes)?,
        };
        if dialect.dtypes.contains(&other) && !dtypes.contains(&other) {
            dtypes.push(other);
        }
    }
    Ok(dtypes)
}

/// For a float, the signed integer of its width.
fn with_other_sign(dtype: Dtype) -> Dtype {
    let kind = match dtype.kind {
        Kind::Signed => Kind::Unsigned,
        _ => Kind::Signed,
    };
    Dtype::find(kind, dtype.bits).unwrap_or(dtype)
}
