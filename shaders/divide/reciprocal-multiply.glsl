// Multiplies by the reciprocal of the divisor.
// dtypes: f32
T kernel(T a, T b) { return a * (T(1) / b); }
