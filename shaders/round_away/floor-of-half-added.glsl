// Adds one half to the magnitude, rounds down and restores the sign.
// dtypes: float
// wrong, double-rounding: round_away f32 8388609
#include "common/bits.glsl"

T kernel(T a) { return copy_sign(floor(abs(a) + T(0.5)), a); }
