// Converts to f32, then rounds its bits to 8.
// dtypes: float integer
// results: fp8
// wrong, double-rounding: to_e5m2 f64 9.0000001
// wrong, overflow: to_e5m2 f64 61439.999
#include "common/fp8.glsl"

RESULT_T kernel(T a) { return encode_result(float(a)); }
