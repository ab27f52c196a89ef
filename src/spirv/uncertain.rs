//! Values on which conformant devices may differ: how they arise, and how a path settles on one.

use rspirv::spirv::{Op as Core, Word};

use super::arithmetic::Site;
use super::assess::Search;
use super::machine::{Device, Machine};
use super::rearrangement::Terms;
use super::span::{Span, ZEROS};
use super::value::{Name, Run, Scalar, Stop, Value};
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};

/// A range with more members is not tried one by one.
const MAX_MEMBERS: i128 = 16;

/// The values that one result may have.
#[derive(Clone, Copy)]
pub struct Range {
    pub span: Span,
    pub dtype: Dtype,
    /// Only the span's whole numbers are members.
    pub whole: bool,
    /// The member that this path has settled on.
    pub settled: Option<u64>,
    /// What it was computed from, if that may be rearranged.
    pub terms: Option<Terms>,
}

impl Range {
    pub fn new(span: Span, dtype: Dtype) -> Self {
        Self {
            span,
            dtype,
            whole: false,
            settled: None,
            terms: None,
        }
    }

    pub fn holds(&self, bits: u64) -> bool {
        let value = self.dtype.to_f64(bits);
        if self.span.is_nan() {
            return value.is_nan();
        }
        self.span.contains(value) && (!self.whole || value == value.trunc())
    }

    /// `None` if there are too many.
    fn members(&self) -> Option<Vec<u64>> {
        let ordinal = |end| self.dtype.ordinal(self.dtype.nearest(end));
        let (low, high) = (ordinal(self.span.low), ordinal(self.span.high));
        let few = !self.span.is_nan() && high - low < MAX_MEMBERS;
        few.then(|| {
            (low..=high)
                .map(|ordinal| self.dtype.at_ordinal(ordinal))
                .collect()
        })
    }

    /// The members likeliest to lead to the observed results. Those are often a float's own bits or their upper half,
    /// with some sign.
    fn samples(&self, observed: impl Iterator<Item = u64>) -> Vec<u64> {
        let Self { span, dtype, .. } = *self;
        let aligned = observed
            .flat_map(|bits| [bits << (dtype.bits / 2), bits])
            .map(|bits| bits & dtype.mask());
        let likely = aligned.flat_map(|bits| [bits, bits ^ dtype.sign_bit()]);
        let mut samples: Vec<_> = likely.filter(|&bits| self.holds(bits)).collect();
        for value in [span.low, span.high, span.low.midpoint(span.high), 0.0, -0.0] {
            let bits = dtype.nearest(value);
            let is_member = self.holds(bits) || value == span.low;
            if is_member && !samples.contains(&bits) {
                samples.push(bits);
            }
        }
        samples
    }
}

impl Machine<'_, '_> {
    /// `None` unless the machine stands for every conformant device.
    pub fn search(&self) -> Option<Search> {
        if let Device::Conformant { search, .. } = self.device {
            Some(search)
        } else {
            None
        }
    }

    pub fn samples(&self) -> bool {
        self.search().is_some_and(|search| search.samples)
    }

    /// Which of so many ways this path takes. A single device takes the first.
    pub fn choose(&mut self, count: usize) -> usize {
        if let Device::Conformant { forks, .. } = &mut self.device {
            forks.choose(count)
        } else {
            0
        }
    }

    /// The result of an instruction that may make the whole run undefined. That rules out an accusation, but explains
    /// only the results that depend on the instruction.
    pub fn undefined_behaviour(&self, stop: Stop) -> Run<Scalar> {
        if self.samples() {
            Ok(Scalar::Free)
        } else {
            Err(stop)
        }
    }

    /// The values that an operand may have on this path, or else what to pass on in their place.
    pub fn span_of(&mut self, scalar: Scalar, dtype: Dtype) -> Result<Span, Scalar> {
        match scalar {
            Scalar::Within(index)
                if self.ranges[index].dtype == dtype && self.ranges[index].settled.is_none() =>
            {
                Ok(self.ranges[index].span)
            }
            _ => self.settle(scalar).map(|bits| Span::of(dtype, bits)),
        }
    }

    /// The bits of a value on this path, or else what to pass on in their place.
    pub fn settle(&mut self, scalar: Scalar) -> Result<u64, Scalar> {
        let index = match scalar {
            Scalar::Bits(bits) => return Ok(bits),
            Scalar::Within(index) => index,
            _ => return Err(scalar),
        };
        let range = self.ranges[index];
        if let Some(bits) = range.settled {
            return Ok(bits);
        }
        let members = match (range.members(), &self.device) {
            (Some(members), _) => members,
            (
                None,
                Device::Conformant {
                    search, observed, ..
                },
            ) if search.samples => range.samples(observed.iter().map(|&(_, bits)| bits)),
            (None, _) => {
                return Err(Scalar::Unknown(
                    "the bits of a value that may be any of many",
                ));
            }
        };
        let bits = members[self.choose(members.len())];
        self.ranges[index].settled = Some(bits);
        Ok(bits)
    }

    pub fn any_of(&mut self, range: Range) -> Scalar {
        let Range { span, dtype, .. } = range;
        if !span.is_nan() && dtype.nearest(span.low) == dtype.nearest(span.high) {
            return Scalar::Bits(dtype.nearest(span.low));
        }
        self.within(range)
    }

    pub fn within(&mut self, range: Range) -> Scalar {
        self.ranges.push(range);
        Scalar::Within(self.ranges.len() - 1)
    }

    /// A value that has only been moved. Unless the module keeps them, even that may lose specials and zeros' signs.
    pub fn moved(&mut self, id: Word, type_id: Word, value: Value) -> Value {
        let Ok((dtype, _)) = self.module.shape(type_id) else {
            return value;
        };
        if !dtype.is_float() || !self.loosens_moves() {
            return value;
        }
        match value {
            Value::Composite(parts) => Value::Composite(
                parts
                    .into_iter()
                    .map(|part| self.moved(id, type_id, part))
                    .collect(),
            ),
            Value::Scalar(scalar) => Value::Scalar(self.loosened(
                Site {
                    name: Name::Core(Core::FNegate),
                    id,
                    result: dtype,
                },
                scalar,
            )),
            pointer => pointer,
        }
    }

    fn loosens_moves(&self) -> bool {
        self.search().is_some_and(|search| search.loosens_moves)
    }

    fn loosened(&mut self, site: Site, scalar: Scalar) -> Scalar {
        let dtype = site.result;
        let range = match scalar {
            Scalar::Bits(bits) => Range::new(Span::point(dtype.to_f64(bits)), dtype),
            Scalar::Within(index) if self.ranges[index].dtype == dtype => self.ranges[index],
            _ => return scalar,
        };
        if range.span.is_finite() && !range.span.holds_zero() {
            return scalar;
        }
        match self
            .module
            .liberties(
                site,
                TypedOp {
                    op: Op::Negative,
                    dtype,
                },
            )
            .loosen(range.span)
        {
            None => Scalar::Free,
            Some(span) if span.is_same(range.span) && !span.is_nan() => scalar,
            Some(span) => self.within(Range {
                span,
                settled: None,
                ..range
            }),
        }
    }

    /// The double that PackDouble2x32 makes or UnpackDouble2x32 takes apart. Unlike a bitcast, these may flush it.
    pub fn repacked(&mut self, site: Site, double: Scalar) -> Scalar {
        if !self.loosens_moves() {
            return double;
        }
        let bits = match self.settle(double) {
            Ok(bits) => bits,
            Err(unknown) => return unknown,
        };
        let liberties = self.module.liberties(
            site,
            TypedOp {
                op: Op::Negative,
                dtype: Dtype::F64,
            },
        );
        if Dtype::F64.is_subnormal(bits) && !liberties.keeps_subnormals && self.choose(2) == 0 {
            return self.within(Range::new(ZEROS, Dtype::F64));
        }
        self.loosened(site, Scalar::Bits(bits))
    }
}
