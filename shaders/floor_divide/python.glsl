// Follows Python's algorithm: subtracts OpFRem's remainder, divides and snaps to a whole number.
// dtypes: f32 f64
// wrong, double-rounding: floor_divide f32 5 8e-7
#include "common/python.glsl"

T kernel(T a, T b) {
    T q, r;
    python_divmod(a, b, q, r);
    return q;
}
