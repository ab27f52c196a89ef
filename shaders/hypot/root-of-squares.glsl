// Takes the square root of the sum of squares, without scaling.
// dtypes: float
// wrong, flush-to-zero: hypot f32 1e-38 0
// wrong, inaccurate: hypot f32 2e-20 2e-20
// wrong, overflow: hypot f32 2e19 1
// wrong, special-value: hypot f32 nan inf
T kernel(T a, T b) { return sqrt(a * a + b * b); }
