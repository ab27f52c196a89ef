// Subtracts 1 from exp().
// dtypes: f16 bf16 f32
// wrong, inaccurate: expm1 f32 0.1
// wrong, lost-zero-sign: expm1 f32 -0
T kernel(T a) { return exp(a) - T(1); }
