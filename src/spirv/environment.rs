//! The float environment of an instruction, from the module's decorations and execution modes.

use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode as Flags, GlslStd450Op as Glsl, Op as Core};
use rug::float::Round;

use super::arithmetic::Site;
use super::module::Module;
use super::precision::Liberties;
use super::value::Name;
use crate::op::{Op, Signature};

impl Module {
    /// Where the spec is ambiguous, this takes the reading that permits more.
    pub fn liberties(&self, site: Site, signature: Signature) -> Liberties {
        let floats = || [signature.dtype, signature.output(0)].into_iter().filter(|dtype| dtype.is_float());
        let everywhere = |mode: ExecutionMode| floats().all(|dtype| self.has_mode(mode, dtype.bits));
        let flags = floats().filter_map(|dtype| self.explicit_flags(site.id, dtype)).reduce(|all, flags| all | flags);
        let lacks = |unwanted: Flags| flags.map(|flags| !flags.intersects(unwanted | Flags::FAST));
        let basic = matches!(site.name, Name::Core(opcode) if !matches!(opcode, Core::FRem | Core::FMod));
        let converts = matches!(signature.op, Op::Cast(_));
        let preserved = basic
            && everywhere(ExecutionMode::SignedZeroInfNanPreserve)
            && (!converts || site.name == Name::Core(Core::FConvert));
        // GLSL.std.450 is clear about infinities for only a few instructions, and not about NaN even for those.
        let whole =
            matches!(site.name, Name::Glsl(Glsl::Floor | Glsl::Ceil | Glsl::Trunc | Glsl::Round | Glsl::RoundEven));
        let selects = matches!(signature.op, Op::Abs | Op::Sign | Op::Fmin | Op::Fmax | Op::Clip);
        let specials = lacks(Flags::NOT_NAN | Flags::NOT_INF).unwrap_or(preserved);
        let rounding =
            [(ExecutionMode::RoundingModeRTE, Round::Nearest), (ExecutionMode::RoundingModeRTZ, Round::Zero)];
        let rounding = rounding.into_iter().find(|&(mode, _)| everywhere(mode)).map(|(_, round)| round);
        let own_rounding =
            site.name == Name::Glsl(Glsl::PackHalf2x16) || self.is_decorated(site.id, Decoration::FPRoundingMode);
        Liberties {
            keeps_specials: (basic || whole) && specials,
            keeps_nan: basic && specials,
            keeps_zero_signs: (basic || signature.op == Op::Abs) && lacks(Flags::NSZ).unwrap_or(preserved),
            keeps_subnormals: everywhere(ExecutionMode::DenormPreserve)
                && (selects || basic && signature.op != Op::Divide),
            // NoContraction is defined for arithmetic, which a conversion may not be.
            rearranges: !lacks(
                Flags::ALLOW_RECIP | Flags::ALLOW_CONTRACT | Flags::ALLOW_REASSOC | Flags::ALLOW_TRANSFORM,
            )
            .unwrap_or(!converts && self.is_decorated(site.id, Decoration::NoContraction)),
            rounding: rounding.filter(|_| !own_rounding),
            any_tie: site.name == Name::Glsl(Glsl::Round),
        }
    }
}
