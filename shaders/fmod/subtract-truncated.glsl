// Subtracts the divisor times the truncated float quotient.
// dtypes: f32
// wrong, lost-zero-sign: fmod f32 -1 1
// wrong, overflow: fmod f32 681 2e-36
// wrong, rounded-quotient: fmod f32 1 0.1
T kernel(T a, T b) { return a - b * trunc(a / b); }
