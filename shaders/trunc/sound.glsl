// Rounds toward zero by integer arithmetic on the bits.
// dtypes: float
#include "common/sound.glsl"

T kernel(T a) { return SOUND(trunc)(a); }
