// Finds the floored quotient and its remainder by unsigned integer division.
// dtypes: float integer
#include "common/sound.glsl"

void kernel(T a, T b, out T q, out T r) { SOUND(divmod)(a, b, q, r); }
