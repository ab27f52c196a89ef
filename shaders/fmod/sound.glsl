// Finds the remainder with the dividend's sign by unsigned integer division.
// dtypes: float integer
#include "common/sound.glsl"

T kernel(T a, T b) { return SOUND(fmod)(a, b); }
