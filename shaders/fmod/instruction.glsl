// Takes the remainder with OpFRem, OpSRem or OpUMod.
// dtypes: float integer
// vec4
#include "common/rem.glsl"

T kernel(T a, T b) { return rem(a, b); }
