// Follows Python's algorithm, starting from OpFRem's remainder.
// dtypes: f32
// wrong, double-rounding: divmod f32 5 8e-7
#include "common/python.glsl"

void kernel(T a, T b, out T q, out T r) { python_divmod(a, b, q, r); }
