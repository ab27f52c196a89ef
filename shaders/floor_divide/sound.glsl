// Rounds the exact quotient down, using only integer arithmetic.
// dtypes: float integer
#include "common/sound.glsl"

T kernel(T a, T b) { return SOUND(floor_divide)(a, b); }
