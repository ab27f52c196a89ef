// Rounds the exact quotient toward zero, using only integer arithmetic.
// dtypes: float integer
#include "common/sound.glsl"

T kernel(T a, T b) { return SOUND(trunc_divide)(a, b); }
