//! How each shading language writes types, literals and operators.

use super::operator::Operator;
use super::syntax::Type;
use crate::number::{Dtype, Kind};
use crate::reference::NO_OPERANDS;
use crate::reference::table::{Op, TypedOp, oracle};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    #[default]
    Glsl,
    Wgsl,
    Slang,
}

impl Language {
    /// With the ending by which compilers know a compute shader in it.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Glsl => "source.comp",
            Self::Wgsl => "source.wgsl",
            Self::Slang => "source.slang",
        }
    }

    /// Some front ends give WGSL more types, but no specification says what they mean.
    pub fn has_dtype(self, dtype: Dtype) -> bool {
        match self {
            Self::Wgsl => matches!(dtype, Dtype::I32 | Dtype::U32 | Dtype::F32 | Dtype::F16),
            Self::Glsl | Self::Slang => dtype.is_native(),
        }
    }

    pub fn scalar_name(self, dtype: Dtype) -> &'static str {
        match (self, dtype) {
            (Self::Wgsl, _) => dtype.name,
            (Self::Slang, Dtype::F16) => "half",
            _ => dtype.glsl,
        }
    }

    pub(super) fn type_name(self, ty: Type) -> String {
        let Type { dtype, lanes } = ty;
        let scalar = self.scalar_name(dtype);
        match (self, dtype) {
            _ if ty.is_scalar() => scalar.into(),
            (Self::Wgsl, _) => format!("vec{lanes}<{scalar}>"),
            (Self::Slang, _) => format!("vector<{scalar}, {lanes}>"),
            (Self::Glsl, Dtype::F32) => format!("vec{lanes}"),
            (Self::Glsl, Dtype::I32 | Dtype::U32 | Dtype::BOOL) => {
                format!("{scalar:.1}vec{lanes}")
            }
            (Self::Glsl, _) => format!("{dtype}vec{lanes}"),
        }
    }

    /// A float must be finite, except in GLSL.
    pub fn literal(self, dtype: Dtype, bits: u64) -> String {
        if dtype == Dtype::BOOL {
            return (bits == 1).to_string();
        }
        if dtype.is_float() {
            return self.float_literal(dtype, bits);
        }
        let value = dtype.ordinal(bits);
        let name = self.scalar_name(dtype);
        let suffix = match (self, dtype) {
            (_, Dtype::U32) => "u",
            (Self::Wgsl, Dtype::I32) => "i",
            (_, Dtype::I32) => "",
            (Self::Glsl, Dtype::I64) => "l",
            (Self::Glsl, Dtype::U64) => "ul",
            (Self::Slang, Dtype::I64) => "ll",
            (Self::Slang, Dtype::U64) => "ull",
            _ => return format!("{name}({value})"),
        };
        match self {
            // The least value's magnitude is no literal of its type.
            _ if value >= 0 || bits != dtype.sign_bit() => format!("{value}{suffix}"),
            Self::Glsl => dtype.glsl_literal(bits),
            _ => format!("({}{suffix} - 1{suffix})", value + 1),
        }
    }

    fn float_literal(self, dtype: Dtype, bits: u64) -> String {
        let value = dtype.to_f64(bits);
        let suffix = match (self, dtype) {
            (Self::Glsl, _) => return dtype.glsl_literal(bits),
            (_, Dtype::F16) => "h",
            (_, Dtype::F32) => "f",
            _ => "l",
        };
        format!("{value:?}{suffix}")
    }

    /// Whether programs in it may have this operator on arguments of this type. Only GLSL can forbid
    /// a front end to rearrange float arithmetic, so the others get none that rounds.
    pub(super) fn generates(self, operator: Operator, ty: Type) -> bool {
        use Op::*;
        let rounds = matches!(
            operator,
            Operator::Table(Add | Subtract | Multiply | Divide | Fma | Sqrt | Fract)
        );
        if self != Self::Glsl && rounds && ty.dtype.is_float() {
            return false;
        }
        // GLSL has no operator for it, so it is written only as a model for the other languages.
        let is_emulated = self == Self::Glsl && operator == Operator::Table(Fmod);
        !is_emulated && self.template(operator, ty).is_some()
    }

    /// An op of the table on scalars, as [`Self::spell`] writes it.
    pub fn spell_op(self, typed_op: TypedOp, arguments: &[String]) -> Option<String> {
        let ty = Type::scalar(typed_op.dtype);
        let result = Type::scalar(typed_op.output(0));
        self.spell(typed_op.op.into(), ty, result, arguments)
    }

    /// Whether an op may be written with those of its operands that are given as constants. WGSL
    /// makes errors of some constant expressions that have a value at run time.
    pub fn takes_constants(self, typed_op: TypedOp, constants: &[Option<u64>]) -> bool {
        let dtype = typed_op.dtype;
        let ordinal = |bits: u64| dtype.ordinal(bits);
        match (self, typed_op.op, constants) {
            (Self::Glsl | Self::Slang, ..) => true,
            (_, Op::Clip, &[_, Some(low), Some(high)]) if ordinal(low) > ordinal(high) => false,
            (_, Op::LeftShift, &[Some(value), Some(count)]) => {
                let (least, greatest) = dtype.finite_ordinals();
                (least..=greatest).contains(&(ordinal(value) << (count % 64)))
            }
            _ if constants.contains(&None) || !typed_op.output(0).is_float() => true,
            _ => {
                let mut operands = NO_OPERANDS;
                for (operand, bits) in operands.iter_mut().zip(constants.iter().flatten()) {
                    *operand = *bits;
                }
                let result = oracle::expected(typed_op, operands)[0];
                typed_op.output(0).to_f64(result).is_finite()
            }
        }
    }

    /// `ty` is that of the first argument, and each argument binds as tightly as a name. `None` if
    /// the language has no expression for it.
    pub(super) fn spell(
        self,
        operator: Operator,
        ty: Type,
        result: Type,
        arguments: &[String],
    ) -> Option<String> {
        let result_name = self.type_name(result);
        let mut text = self.template(operator, ty)?;
        // Slang promotes narrow integers as C does.
        let may_widen = self == Self::Slang && result.is_integer() && result.dtype.bits < 32;
        if may_widen && !text.starts_with("$T") {
            text = format!("$T({text})");
        }
        text = text.replace("$T", &result_name);
        text = text.replace("$U", &self.type_name(ty.of(Dtype::U32)));
        let bare: Vec<_> = arguments.iter().map(|it| without_parentheses(it)).collect();
        text = text.replace("$*", &bare.join(", "));
        for (index, argument) in arguments.iter().enumerate() {
            text = text.replace(&format!("${index}"), argument);
        }
        Some(text)
    }

    /// `$0` is the first argument and `$*` all of them. `$T` is the result's type, and `$U` has as
    /// many lanes of u32.
    fn template(self, operator: Operator, ty: Type) -> Option<String> {
        use Language::*;
        use Operator::*;
        let is_bool = ty.is_bool();
        let text = match (operator, self) {
            (Table(op), _) => return self.op_template(op, ty),
            (Swizzle { .. }, _) => return Some(format!("$0.{operator}")),
            (Bitcast(target), _) => return self.bitcast_template(ty, target),
            (And, _) if is_bool => "($0 && $1)",
            (Or, _) if is_bool => "($0 || $1)",
            (Xor, _) if is_bool => "($0 != $1)",
            (Not, Glsl) if is_bool && !ty.is_scalar() => "not($*)",
            (Not, _) if is_bool => "(!$0)",
            (And, _) => "($0 & $1)",
            (Or, _) => "($0 | $1)",
            (Xor, _) => "($0 ^ $1)",
            (Not, _) => "(~$0)",
            (BitCount, Glsl) => "$T(bitCount($*))",
            (BitCount, Wgsl) => "countOneBits($*)",
            (BitCount, Slang) => "$T(countbits($U($*)))",
            (BitReverse, Glsl) => "bitfieldReverse($*)",
            (BitReverse, Wgsl) => "reverseBits($*)",
            (BitReverse, Slang) => "$T(reversebits($U($*)))",
            (FindLsb, Glsl) => "$T(findLSB($*))",
            (FindLsb, Wgsl) => "firstTrailingBit($*)",
            (FindLsb, Slang) => "$T(firstbitlow($*))",
            (FindMsb, Glsl) => "$T(findMSB($*))",
            (FindMsb, Wgsl) => "firstLeadingBit($*)",
            (FindMsb, Slang) => "$T(firstbithigh($*))",
            (ExtractBits, Glsl) => "bitfieldExtract($0, int($1), int($2))",
            (ExtractBits, Wgsl) => "extractBits($0, u32($1), u32($2))",
            (ExtractBits, Slang) => "bitfieldExtract($0, uint($1), uint($2))",
            (InsertBits, Glsl) => "bitfieldInsert($0, $1, int($2), int($3))",
            (InsertBits, Wgsl) => "insertBits($0, $1, u32($2), u32($3))",
            (InsertBits, Slang) => "bitfieldInsert($0, $1, uint($2), uint($3))",
            // The last argument of these is a variable for the result.
            (Carry, Glsl) => "uaddCarry($*)",
            (Borrow, Glsl) => "usubBorrow($*)",
            (Carry | Borrow, _) => return None,
            (Select, Glsl) => "mix($2, $1, $0)",
            (Select, Slang) => "select($*)",
            (Select | Choose, Wgsl) => "select($2, $1, $0)",
            (Choose, _) => "($0 ? $1 : $2)",
            // The first argument of this is then the array.
            (Lookup | Component, _) => "$0[$1]",
            (Vector, _) => "$T($*)",
            (Any, _) => "any($*)",
            (All, _) => "all($*)",
        };
        Some(text.into())
    }

    fn op_template(self, op: Op, ty: Type) -> Option<String> {
        use Language::*;
        use Op::*;
        let is_float = ty.dtype.is_float();
        if let Some((symbol, function)) = comparison(op) {
            return Some(match self {
                Glsl if !ty.is_scalar() => format!("{function}($*)"),
                _ => format!("($0 {symbol} $1)"),
            });
        }
        let text = match (op, self) {
            (Cast(&target), _) if self.has_dtype(target) => "$T($*)",
            (Add, _) => "($0 + $1)",
            (Subtract, _) => "($0 - $1)",
            (Multiply, _) => "($0 * $1)",
            (Divide, _) => "($0 / $1)",
            (TruncDivide, _) if !is_float => "($0 / $1)",
            (Remainder, Glsl) if is_float => "mod($*)",
            (Remainder, Glsl) => "($0 % $1)",
            (Fmod, Glsl) if !is_float => "($0 - $1 * ($0 / $1))",
            (Fmod, _) if !is_float => "($0 % $1)",
            (LeftShift, Wgsl) => "($0 << $U($1))",
            (RightShift, Wgsl) => "($0 >> $U($1))",
            (LeftShift, _) => "($0 << $1)",
            (RightShift, _) => "($0 >> $1)",
            (Negative, Wgsl) if ty.dtype.kind == Kind::Unsigned => "($T(0) - $0)",
            (Negative, _) => "(-$0)",
            (Abs | Sign, _) if ty.dtype.kind == Kind::Unsigned => return None,
            (Sign, Slang) => "$T(sign($*))",
            (Minimum | Fmin, _) => "min($*)",
            (Maximum | Fmax, _) => "max($*)",
            (Clip, _) => "clamp($*)",
            (Round, Glsl) => "roundEven($*)",
            (Round, Wgsl) => "round($*)",
            (Fract, Slang) => "frac($*)",
            (Fma, Slang) => "mad($*)",
            (Rsqrt, Glsl) => "inversesqrt($*)",
            (Rsqrt, Wgsl) => "inverseSqrt($*)",
            (Atan2, Glsl) => "atan($*)",
            // The last two arguments of these are variables for the halves.
            (MultiplyHigh, Glsl) if ty.dtype == Dtype::U32 => "umulExtended($*)",
            (MultiplyHigh, Glsl) if ty.dtype == Dtype::I32 => "imulExtended($*)",
            (Abs | Sign | Floor | Ceil | Trunc | Fract | Fma | Sqrt | Rsqrt, _) => "$NAME($*)",
            (Exp | Exp2 | Log | Log2 | Pow | Sin | Cos | Tan | Asin | Acos | Atan, _)
            | (Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh, _)
                if is_float && ty.dtype.bits < 64 =>
            {
                "$NAME($*)"
            }
            _ => return None,
        };
        Some(text.replace("$NAME", op.row().name))
    }

    fn bitcast_template(self, from: Type, to: Type) -> Option<String> {
        let word = |dtype: Dtype| match dtype {
            Dtype::F32 => "float".into(),
            Dtype::F64 => "double".into(),
            Dtype::I32 | Dtype::U32 => dtype.glsl.into(),
            _ => dtype.glsl.replace("_t", ""),
        };
        Some(match self {
            Self::Glsl if from.lanes > to.lanes => format!("pack{}($*)", to.dtype.bits),
            Self::Glsl if from.lanes < to.lanes => format!("unpack{}($*)", to.dtype.bits),
            Self::Glsl => {
                let target: String = word(to.dtype);
                let (initial, rest) = target.split_at(1);
                format!(
                    "{}BitsTo{}{rest}($*)",
                    word(from.dtype),
                    initial.to_uppercase()
                )
            }
            Self::Wgsl if from.lanes != to.lanes => return None,
            Self::Wgsl => "bitcast<$T>($*)".into(),
            Self::Slang => "bit_cast<$T >($*)".into(),
        })
    }
}

/// Its symbol, and GLSL's function for vectors.
fn comparison(op: Op) -> Option<(&'static str, &'static str)> {
    Some(match op {
        Op::Less => ("<", "lessThan"),
        Op::LessEqual => ("<=", "lessThanEqual"),
        Op::Greater => (">", "greaterThan"),
        Op::GreaterEqual => (">=", "greaterThanEqual"),
        Op::Equal => ("==", "equal"),
        Op::NotEqual => ("!=", "notEqual"),
        _ => return None,
    })
}

/// For where an expression stands alone.
pub(super) fn without_parentheses(text: &str) -> &str {
    let Some(inner) = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')) else {
        return text;
    };
    let mut depth = 0;
    for character in inner.chars() {
        depth += i32::from(character == '(') - i32::from(character == ')');
        if depth < 0 {
            return text;
        }
    }
    inner
}

/// So that a literal binds as tightly as a name.
pub fn enclosed(literal: String) -> String {
    if literal.starts_with('-') {
        format!("({literal})")
    } else {
        literal
    }
}
