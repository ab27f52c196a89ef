// Computes log(1 + exp(a)).
// dtypes: f16 bf16 f32
T kernel(T a) { return log(T(1) + exp(a)); }
