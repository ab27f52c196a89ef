//! What a program can compute, with the types that each operator takes and gives.

use std::fmt;

use super::syntax::{MAX_LANES, Type};
use crate::number::{Dtype, Kind};
use crate::reference::table::{Op, TypedOp};

const LANE_NAMES: &str = "xyzw";

/// Unless it says otherwise, an operator works on each lane of arguments that have one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    /// An op of the table. A cast between integers wraps.
    Table(Op),
    And,
    Or,
    Xor,
    Not,
    BitCount,
    BitReverse,
    /// The position of the lowest bit that is set, or -1.
    FindLsb,
    /// The position of the highest bit that differs from the sign, or -1.
    FindMsb,
    /// Takes a value, an offset and a count.
    ExtractBits,
    /// Takes a base, a value, an offset and a count.
    InsertBits,
    /// 1 if an unsigned sum overflows.
    Carry,
    /// 1 if an unsigned difference overflows.
    Borrow,
    /// Takes a condition for each lane, the value where it holds, and the other.
    Select,
    /// As `Select`, but with one condition, and written `?:`, which may become a branch.
    Choose,
    /// Takes a u32 index and then the elements of a local array.
    Lookup,
    /// Takes a vector and a u32 index.
    Component,
    /// A vector of its scalar arguments.
    Vector,
    /// The first `count` of these lanes of a vector.
    Swizzle {
        lanes: [usize; MAX_LANES],
        count: usize,
    },
    /// The same bits as another type. The first lane has the lowest.
    Bitcast(Type),
    Any,
    All,
}

impl From<Op> for Operator {
    fn from(op: Op) -> Self {
        Self::Table(op)
    }
}

pub const COMPARISONS: [Op; 6] = [
    Op::Less,
    Op::LessEqual,
    Op::Greater,
    Op::GreaterEqual,
    Op::Equal,
    Op::NotEqual,
];

/// Those that give the type which they take.
pub const ARITHMETIC: &[Operator] = {
    use Op::*;
    use Operator::*;
    &[
        Table(Add),
        Table(Subtract),
        Table(Multiply),
        Table(Negative),
        Table(Abs),
        Table(Sign),
        Table(Clip),
        Table(Remainder),
        Table(TruncDivide),
        Table(Fmod),
        Table(LeftShift),
        Table(RightShift),
        Table(Minimum),
        Table(Maximum),
        Table(MultiplyHigh),
        Table(Divide),
        Table(Fmin),
        Table(Fmax),
        Table(Floor),
        Table(Ceil),
        Table(Trunc),
        Table(Round),
        Table(Fract),
        Table(Sqrt),
        Table(Fma),
        And,
        Or,
        Xor,
        Not,
        BitCount,
        BitReverse,
        FindLsb,
        FindMsb,
        ExtractBits,
        InsertBits,
        Carry,
        Borrow,
    ]
};

impl Operator {
    pub fn cast(dtype: Dtype) -> Self {
        Self::Table(Op::Cast(dtype.as_static()))
    }

    pub fn swizzle(chosen: &[usize]) -> Self {
        let mut lanes = [0; MAX_LANES];
        lanes[..chosen.len()].copy_from_slice(chosen);
        Self::Swizzle {
            lanes,
            count: chosen.len(),
        }
    }

    pub fn lane(index: usize) -> Self {
        Self::swizzle(&[index])
    }

    pub fn is_cast(self) -> bool {
        matches!(self, Self::Table(Op::Cast(_)))
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Table(op) if COMPARISONS.contains(&op))
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        match self {
            Self::Table(op) => matches!(
                op,
                Add | Multiply | MultiplyHigh | Minimum | Maximum | Fmin | Fmax | Equal | NotEqual
            ),
            _ => matches!(self, Self::And | Self::Or | Self::Xor | Self::Carry),
        }
    }

    /// Whether a lane of its result depends on the same lane of its arguments, and on no other.
    pub fn is_lanewise(self) -> bool {
        self.arity().is_some() || self == Self::Select
    }

    /// For an operator whose arguments all have one type.
    pub fn arity(self) -> Option<usize> {
        use Operator::*;
        Some(match self {
            Table(op) => {
                let dtype = Dtype::F32;
                TypedOp { op, dtype }.arity()
            }
            Not | BitCount | BitReverse | FindLsb | FindMsb => 1,
            And | Or | Xor | Carry | Borrow => 2,
            ExtractBits => 3,
            InsertBits => 4,
            _ => return None,
        })
    }

    /// For an operator with an [`Self::arity`]. Vulkan has the instructions that count and move bits
    /// only for 32 bits.
    pub fn takes(self, ty: Type) -> bool {
        use Operator::*;
        let is_word = ty.is_integer() && ty.dtype.bits == 32;
        match self {
            Table(op) => table_op_takes(op, ty),
            Not => !ty.dtype.is_float(),
            And | Or | Xor => ty.is_integer() || ty == Type::BOOL,
            BitCount | BitReverse | FindLsb | FindMsb => is_word,
            ExtractBits | InsertBits => is_word && ty.is_scalar(),
            Carry | Borrow => ty.dtype == Dtype::U32,
            _ => false,
        }
    }

    /// `None` if it does not take such arguments.
    pub fn result_type(self, arguments: &[Type]) -> Option<Type> {
        use Operator::*;
        let first = *arguments.first()?;
        let last = *arguments.last()?;
        let all_are = |types: &[Type], ty: Type| types.iter().all(|&each| each == ty);
        let index = Type::scalar(Dtype::U32);
        let (is_taken, result) = match self {
            Select => (arguments == [last.of(Dtype::BOOL), last, last], last),
            Choose => (arguments == [Type::BOOL, last, last], last),
            Lookup => {
                let elements = &arguments[1..];
                let has_array = elements.len() > 1 && all_are(elements, last);
                (first == index && has_array, last)
            }
            Component => {
                let is_taken = arguments == [first, index] && !first.is_scalar();
                (is_taken, Type::scalar(first.dtype))
            }
            Vector => {
                let lanes = arguments.len();
                let has_scalars = first.is_scalar() && all_are(arguments, first);
                let fits = (2..=MAX_LANES).contains(&lanes);
                (has_scalars && fits, Type { lanes, ..first })
            }
            Swizzle { lanes, count } => {
                let has_lanes = !first.is_scalar() && lanes.iter().all(|&lane| lane < first.lanes);
                let result = Type {
                    lanes: count,
                    ..first
                };
                (arguments.len() == 1 && has_lanes, result)
            }
            Bitcast(target) => (arguments.len() == 1 && can_bitcast(first, target), target),
            Any | All => {
                let is_taken = arguments.len() == 1 && first.is_bool() && !first.is_scalar();
                (is_taken, Type::BOOL)
            }
            _ => {
                let has_arguments = Some(arguments.len()) == self.arity();
                let is_taken = has_arguments && all_are(arguments, first) && self.takes(first);
                (is_taken, self.lanewise_result(first))
            }
        };
        is_taken.then_some(result)
    }

    fn lanewise_result(self, argument: Type) -> Type {
        let Self::Table(op) = self else {
            return argument;
        };
        let dtype = argument.dtype;
        argument.of(TypedOp { op, dtype }.output(0))
    }

    /// The inverse of its [`fmt::Display`].
    pub fn named(name: &str) -> Option<Self> {
        use Operator::*;
        if let Some(dtype) = name.strip_prefix("to_") {
            return Some(Self::cast(dtype.parse().ok()?));
        }
        if let Some(ty) = name.strip_prefix("as_") {
            let (dtype, lanes) = ty.split_once('x').unwrap_or((ty, "1"));
            let lanes = lanes.parse().ok()?;
            let dtype = dtype.parse().ok()?;
            let fits = (1..=MAX_LANES).contains(&lanes);
            return fits.then_some(Bitcast(Type { dtype, lanes }));
        }
        let lanes: Option<Vec<_>> = name.chars().map(|lane| LANE_NAMES.find(lane)).collect();
        if let Some(lanes) = lanes.filter(|lanes| (1..=MAX_LANES).contains(&lanes.len())) {
            return Some(Self::swizzle(&lanes));
        }
        let others = [Select, Choose, Lookup, Component, Vector, Any, All];
        let mut all = ARITHMETIC.to_vec();
        all.extend(COMPARISONS.map(Table));
        all.extend(others);
        all.into_iter().find(|each| each.to_string() == name)
    }
}

/// Only where a shading language has one operator or function for it.
fn table_op_takes(op: Op, ty: Type) -> bool {
    use Op::*;
    let is_float = ty.dtype.is_float();
    match op {
        Cast(&target) => {
            let is_bool_to_float = ty.is_bool() && target.is_float();
            target.is_native() && target != ty.dtype && !is_bool_to_float
        }
        Equal | NotEqual => true,
        Add | Subtract | Multiply | Negative | Clip | Remainder => !ty.is_bool(),
        Less | LessEqual | Greater | GreaterEqual => !ty.is_bool(),
        Abs | Sign => ty.dtype.kind != Kind::Unsigned,
        TruncDivide | Fmod | LeftShift | RightShift | Minimum | Maximum => ty.is_integer(),
        MultiplyHigh => ty.is_integer() && ty.dtype.bits == 32,
        Divide | Fmin | Fmax | Floor | Ceil | Trunc | Round | Fract | Sqrt | Fma => is_float,
        _ => false,
    }
}

/// Between a float and an integer of its width, or between an integer and a vector of its parts.
fn can_bitcast(from: Type, to: Type) -> bool {
    if from.bits() != to.bits() || from.is_bool() || !to.dtype.is_native() {
        return false;
    }
    if from.lanes == to.lanes {
        return from.dtype.is_float() != to.dtype.is_float();
    }
    let has_scalar = from.is_scalar() || to.is_scalar();
    has_scalar && from.is_integer() && from.dtype.kind == to.dtype.kind
}

impl fmt::Display for Operator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Table(op) => write!(formatter, "{op}"),
            Self::Swizzle { lanes, count } => lanes[..count]
                .iter()
                .try_for_each(|&lane| formatter.write_str(&LANE_NAMES[lane..=lane])),
            Self::Bitcast(Type { dtype, lanes: 1 }) => write!(formatter, "as_{dtype}"),
            Self::Bitcast(Type { dtype, lanes }) => write!(formatter, "as_{dtype}x{lanes}"),
            other => formatter.write_str(other.into()),
        }
    }
}
