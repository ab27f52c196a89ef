// Evaluates Abramowitz and Stegun's five-term approximation.
// dtypes: f16 bf16 f32
// wrong, inaccurate: erf f32 0.01
// wrong, lost-zero-sign: erf f32 -0
#include "common/erf.glsl"

T kernel(T a) { return polynomial_erf(a); }
