// Multiplies by the reciprocal of the divisor and rounds down.
// dtypes: f16 f32
T kernel(T a, T b) { return floor(a * (T(1) / b)); }
