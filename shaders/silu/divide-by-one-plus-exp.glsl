// Computes a / (1 + exp(-a)).
// dtypes: f16 bf16 f32
// wrong, inaccurate: silu f32 -89
// wrong, special-value: silu f32 -inf
T kernel(T a) { return a / (T(1) + exp(-a)); }
