// Replaces the sign bit through integer masks.
// dtypes: float
#include "common/bits.glsl"

T kernel(T a, T b) { return copy_sign(a, b); }
