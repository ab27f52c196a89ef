// Computes 1 / (1 + exp(-a)).
// dtypes: f16 bf16 f32
T kernel(T a) { return T(1) / (T(1) + exp(-a)); }
