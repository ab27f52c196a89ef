// Finds the remainder with the divisor's sign by unsigned integer division.
// dtypes: float integer
#include "common/sound.glsl"

T kernel(T a, T b) { return SOUND(remainder)(a, b); }
