// Rounds down by integer arithmetic on the bits.
// dtypes: float
#include "common/sound.glsl"

T kernel(T a) { return SOUND(floor)(a); }
