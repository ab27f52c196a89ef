// Evaluates Abramowitz and Stegun's five-term approximation.
// dtypes: f16 bf16 f32
#include "common/erf.glsl"

T kernel(T a) { return polynomial_erf(a); }
