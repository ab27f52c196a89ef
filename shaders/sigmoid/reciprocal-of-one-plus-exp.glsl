// Computes 1 / (1 + exp(-a)).
// dtypes: f16 bf16 f32
// wrong, flush-to-zero: sigmoid f32 -89
// wrong, inaccurate: sigmoid f16 -12
T kernel(T a) { return T(1) / (T(1) + exp(-a)); }
