// Subtracts the divisor times the truncated float quotient.
// dtypes: f32
T kernel(T a, T b) { return a - b * trunc(a / b); }
