// Computes a / 2 * (1 + erf(a / sqrt(2))), with a polynomial for erf.
// dtypes: f16 bf16 f32
// wrong, inaccurate: gelu f32 -2
// wrong, special-value: gelu f32 -inf
#include "common/erf.glsl"

T kernel(T a) { return T(0.5) * a * (T(1) + polynomial_erf(a * T(0.70710678118654752))); }
