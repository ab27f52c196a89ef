//! How far a result may be from the exact value.

use crate::number::Dtype;

/// The correctly rounded value always passes, and so does either zero if that value is zero. Any
/// other finite result passes if its error is at most `absolute + relative * abs(exact)`, or at
/// most `ulp` ULP. Each field must be finite and not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// NumPy's `atol`.
    pub absolute: f64,
    /// NumPy's `rtol`.
    pub relative: f64,
    /// In ULP of the exact value. An integer's ULP is 1.
    pub ulp: f64,
}

impl Tolerance {
    /// Only the correctly rounded value passes.
    pub const EXACT: Self = Self {
        absolute: 0.0,
        relative: 0.0,
        ulp: 0.0,
    };

    /// The defaults of `torch.testing.assert_close` for a result of this dtype.
    pub fn assert_close(dtype: Dtype) -> Self {
        let (relative, absolute) = match dtype {
            Dtype::F16 => (1e-3, 1e-5),
            Dtype::BF16 => (1.6e-2, 1e-5),
            Dtype::F32 => (1.3e-6, 1e-5),
            Dtype::F64 => (1e-7, 1e-7),
            _ => return Self::EXACT,
        };
        Self {
            absolute,
            relative,
            ulp: 0.0,
        }
    }
}
