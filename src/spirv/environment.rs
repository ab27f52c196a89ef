//! The float environment of an instruction, from the module's decorations and execution modes.

use rspirv::spirv::{
    Decoration, ExecutionMode, FPFastMathMode as Flags, GlslStd450Op as Glsl, Op as Core,
};
use rug::float::Round;

use super::arithmetic::Site;
use super::module::Module;
use super::precision::Liberties;
use super::value::Name;
use crate::reference::table::{Op, TypedOp};

impl Module {
    /// Where the spec is ambiguous, this takes the reading that permits more.
    pub fn liberties(&self, site: Site, signature: TypedOp) -> Liberties {
        let floats = || {
            [signature.dtype, signature.output(0)]
                .into_iter()
                .filter(|dtype| dtype.is_float())
        };
        let everywhere =
            |mode: ExecutionMode| floats().all(|dtype| self.has_mode(mode, dtype.bits));
        let flags = floats()
            .filter_map(|dtype| self.explicit_flags(site.id, dtype))
            .reduce(|all, flags| all | flags);
        let lacks = |unwanted: Flags| flags.map(|flags| !flags.intersects(unwanted | Flags::FAST));
        let basic =
            matches!(site.name, Name::Core(opcode) if !matches!(opcode, Core::FRem | Core::FMod));
        let converts = matches!(signature.op, Op::Cast(_));
        let preserved = basic
            && everywhere(ExecutionMode::SignedZeroInfNanPreserve)
            && (!converts || site.name == Name::Core(Core::FConvert));
        // What this packs is unspecified if it is infinite or NaN.
        let specials = lacks(Flags::NOT_NAN | Flags::NOT_INF).unwrap_or(preserved)
            && site.name != Name::Glsl(Glsl::PackDouble2x32);
        // NoContraction is defined for arithmetic, which a conversion may not be.
        let rearranges = !lacks(
            Flags::ALLOW_RECIP
                | Flags::ALLOW_CONTRACT
                | Flags::ALLOW_REASSOC
                | Flags::ALLOW_TRANSFORM,
        )
        .unwrap_or(!converts && self.is_decorated(site.id, Decoration::NoContraction));
        let rounding = [
            (ExecutionMode::RoundingModeRTE, Round::Nearest),
            (ExecutionMode::RoundingModeRTZ, Round::Zero),
        ];
        let rounding = rounding
            .into_iter()
            .find(|&(mode, _)| everywhere(mode))
            .map(|(_, round)| round);
        let own_rounding = matches!(
            site.name,
            Name::Glsl(Glsl::PackHalf2x16) | Name::Core(Core::QuantizeToF16)
        ) || self.is_decorated(site.id, Decoration::FPRoundingMode);
        Liberties {
            keeps_specials: specials,
            keeps_nan: specials && site.name != Name::Glsl(Glsl::Step),
            keeps_zero_signs: (basic || has_stated_zero_sign(site.name))
                && lacks(Flags::NSZ).unwrap_or(preserved),
            keeps_subnormals: everywhere(ExecutionMode::DenormPreserve)
                && respects_denorm_preserve(site.name),
            rearranges: rearranges && !converts,
            drops_conversion: rearranges && converts,
            relaxed: false,
            rounding: rounding.filter(|_| !own_rounding),
            any_tie: site.name == Name::Glsl(Glsl::Round),
        }
    }
}

/// Whether this GLSL.std.450 instruction is exact or correctly rounded, and has no choice of zeros.
fn has_stated_zero_sign(name: Name) -> bool {
    use Glsl::*;
    matches!(
        name,
        Name::Glsl(
            Round
                | RoundEven
                | Trunc
                | Floor
                | Ceil
                | FAbs
                | FMin
                | FMax
                | FClamp
                | NMin
                | NMax
                | NClamp
                | Modf
                | ModfStruct
                | Frexp
                | FrexpStruct
                | Ldexp
                | PackDouble2x32
                | UnpackDouble2x32
        )
    )
}

fn respects_denorm_preserve(name: Name) -> bool {
    use Glsl::*;
    match name {
        Name::Core(opcode) => !matches!(
            opcode,
            Core::FDiv | Core::FRem | Core::FMod | Core::QuantizeToF16
        ),
        Name::Glsl(instruction) => matches!(
            instruction,
            FAbs | FSign
                | FMin
                | FMax
                | FClamp
                | NMin
                | NMax
                | NClamp
                | Fma
                | FMix
                | Radians
                | Degrees
                | PackHalf2x16
                | PackDouble2x32
                | UnpackDouble2x32
        ),
    }
}
