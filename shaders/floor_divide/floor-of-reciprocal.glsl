// Multiplies by the reciprocal of the divisor and rounds down.
// dtypes: f16 f32
// wrong, flush-to-zero: floor_divide f32 0 2e-39
// wrong, overflow: floor_divide f32 31.646257 9.3e-38
// wrong, reciprocal-multiply: floor_divide f32 41 41
T kernel(T a, T b) { return floor(a * (T(1) / b)); }
