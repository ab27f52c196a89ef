// Converts to f32, then rounds its bits to 8.
// dtypes: float integer
// results: fp8
#include "common/fp8.glsl"

RESULT_T kernel(T a) { return encode_result(float(a)); }
