// Divides the significands as integers and rounds once.
// dtypes: float
#include "common/sound.glsl"

T kernel(T a, T b) { return SOUND(divide)(a, b); }
