// Expands the 8 bits to an f32, then converts that.
// dtypes: fp8
// results: float integer
#include "common/fp8.glsl"

RESULT_T kernel(T a) { return RESULT_T(decode_operand(a)); }
