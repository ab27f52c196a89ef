// Computes a / (1 + exp(-a)).
// dtypes: f16 bf16 f32
T kernel(T a) { return a / (T(1) + exp(-a)); }
