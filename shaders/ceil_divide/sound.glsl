// Rounds the exact quotient up, using only integer arithmetic.
// dtypes: float integer
#include "common/sound.glsl"

T kernel(T a, T b) { return SOUND(ceil_divide)(a, b); }
