// Multiplies by the reciprocal of the divisor.
// dtypes: f32
// wrong, flush-to-zero: divide f32 0 2e-39
// wrong, overflow: divide f32 31.646257 9.3e-38
// wrong, reciprocal-multiply: divide f32 5 3
T kernel(T a, T b) { return a * (T(1) / b); }
