//! The float environment of an instruction, from the module's decorations and execution modes.

use rspirv::spirv::{
    Decoration, ExecutionMode, FPFastMathMode as Flags, GlslStd450Op as Glsl, Op as Core, Word,
};
use rug::float::Round;

use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::spirv::module::Module;
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::Liberties;

/// The flags that let an instruction be rearranged.
const REARRANGING: Flags = Flags::ALLOW_RECIP
    .union(Flags::ALLOW_CONTRACT)
    .union(Flags::ALLOW_REASSOC)
    .union(Flags::ALLOW_TRANSFORM);

/// Where the specification is ambiguous, this takes the reading that permits more.
pub fn liberties(module: &Module, opcode: Opcode, id: Word, typed_op: TypedOp) -> Liberties {
    let environment = FloatEnvironment {
        module,
        opcode,
        id,
        typed_op,
    };
    environment.liberties()
}

struct FloatEnvironment<'a> {
    module: &'a Module,
    opcode: Opcode,
    /// That of the instruction's result.
    id: Word,
    typed_op: TypedOp,
}

impl FloatEnvironment<'_> {
    fn liberties(&self) -> Liberties {
        let keeps_specials = self.keeps_specials();
        let rearranges = self.may_rearrange();
        let preserves_subnormals = self.has_mode(ExecutionMode::DenormPreserve);
        Liberties {
            keeps_specials,
            keeps_nan: keeps_specials && self.opcode != Opcode::Glsl(Glsl::Step),
            keeps_zero_signs: self.keeps_zero_signs(),
            keeps_subnormals: preserves_subnormals && respects_denorm_preserve(self.opcode),
            rearranges: rearranges && !self.converts(),
            drops_conversion: rearranges && self.converts(),
            relaxed: false,
            rounding: self.rounding(),
            any_tie: self.opcode == Opcode::Glsl(Glsl::Round),
        }
    }

    fn keeps_specials(&self) -> bool {
        // What this packs is unspecified if it is infinite or NaN.
        if self.opcode == Opcode::Glsl(Glsl::PackDouble2x32) {
            return false;
        }
        match self.fast_math_flags() {
            Some(flags) => !flags.intersects(Flags::NOT_NAN | Flags::NOT_INF | Flags::FAST),
            None => self.is_bound_by_preserve_mode(),
        }
    }

    fn keeps_zero_signs(&self) -> bool {
        if !self.is_basic() && !has_stated_zero_sign(self.opcode) {
            return false;
        }
        match self.fast_math_flags() {
            Some(flags) => !flags.intersects(Flags::NSZ | Flags::FAST),
            None => self.is_bound_by_preserve_mode(),
        }
    }

    fn may_rearrange(&self) -> bool {
        // No mode fixes the order in which a subgroup's values are combined.
        if let Opcode::Core(Core::GroupNonUniformFAdd | Core::GroupNonUniformFMul) = self.opcode {
            return true;
        }
        match self.fast_math_flags() {
            Some(flags) => flags.intersects(REARRANGING | Flags::FAST),
            // NoContraction is defined for arithmetic, which a conversion may not be.
            None => self.converts() || !self.is_decorated(Decoration::NoContraction),
        }
    }

    fn rounding(&self) -> Option<Round> {
        let rounds_its_own_way = matches!(
            self.opcode,
            Opcode::Glsl(Glsl::PackHalf2x16) | Opcode::Core(Core::QuantizeToF16)
        );
        if rounds_its_own_way || self.is_decorated(Decoration::FPRoundingMode) {
            None
        } else if self.has_mode(ExecutionMode::RoundingModeRTE) {
            Some(Round::Nearest)
        } else if self.has_mode(ExecutionMode::RoundingModeRTZ) {
            Some(Round::Zero)
        } else {
            None
        }
    }

    /// Whether SignedZeroInfNanPreserve is set, and reaches this instruction.
    fn is_bound_by_preserve_mode(&self) -> bool {
        let is_other_conversion = self.converts() && self.opcode != Opcode::Core(Core::FConvert);
        self.is_basic()
            && !is_other_conversion
            && self.has_mode(ExecutionMode::SignedZeroInfNanPreserve)
    }

    /// Whether it is neither a remainder nor an extended instruction.
    fn is_basic(&self) -> bool {
        !matches!(
            self.opcode,
            Opcode::Core(Core::FRem | Core::FMod) | Opcode::Glsl(_)
        )
    }

    fn converts(&self) -> bool {
        matches!(self.typed_op.op, Op::Cast(_))
    }

    fn is_decorated(&self, decoration: Decoration) -> bool {
        self.module.is_decorated(self.id, decoration)
    }

    /// Those of its operand's and its result's dtypes that are floats.
    fn float_dtypes(&self) -> impl Iterator<Item = Dtype> {
        let dtypes = [self.typed_op.dtype, self.typed_op.output(0)];
        dtypes.into_iter().filter(|dtype| dtype.is_float())
    }

    /// Whether the mode is set for every width that it works in.
    fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.float_dtypes()
            .all(|dtype| self.module.has_mode(mode, dtype.bits))
    }

    /// Every flag that any of its dtypes has. `None` if the module states no flags.
    fn fast_math_flags(&self) -> Option<Flags> {
        self.float_dtypes()
            .filter_map(|dtype| self.module.fast_math_flags(self.id, dtype))
            .reduce(Flags::union)
    }
}

/// Whether it is in GLSL.std.450, is exact or correctly rounded, and has no choice of zeros.
fn has_stated_zero_sign(opcode: Opcode) -> bool {
    use Glsl::*;
    let Opcode::Glsl(opcode) = opcode else {
        return false;
    };
    matches!(opcode, Round | RoundEven | Trunc | Floor | Ceil | FAbs)
        || matches!(opcode, FMin | FMax | FClamp | NMin | NMax | NClamp)
        || matches!(opcode, Modf | ModfStruct | Frexp | FrexpStruct | Ldexp)
        || matches!(opcode, PackDouble2x32 | UnpackDouble2x32)
}

fn respects_denorm_preserve(opcode: Opcode) -> bool {
    use Glsl::*;
    match opcode {
        Opcode::Core(Core::FDiv | Core::FRem | Core::FMod | Core::QuantizeToF16) => false,
        Opcode::Core(_) => true,
        Opcode::Glsl(FAbs | FSign | Fma | FMix | Radians | Degrees) => true,
        Opcode::Glsl(FMin | FMax | FClamp | NMin | NMax | NClamp) => true,
        Opcode::Glsl(PackHalf2x16 | PackDouble2x32 | UnpackDouble2x32) => true,
        Opcode::Glsl(_) => false,
    }
}
