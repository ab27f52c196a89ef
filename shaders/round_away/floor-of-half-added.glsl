// Adds one half to the magnitude, rounds down and restores the sign.
// dtypes: float
#include "common/bits.glsl"

T kernel(T a) { return copy_sign(floor(abs(a) + T(0.5)), a); }
