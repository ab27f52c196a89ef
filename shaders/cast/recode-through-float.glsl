// Expands the 8 bits to an f32, then rounds its bits to 8.
// dtypes: fp8
// results: fp8
#include "common/fp8.glsl"

RESULT_T kernel(T a) { return encode_result(decode_operand(a)); }
