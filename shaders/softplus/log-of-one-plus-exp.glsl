// Computes log(1 + exp(a)).
// dtypes: f16 bf16 f32
// wrong, inaccurate: softplus f32 -4
// wrong, overflow: softplus f32 89
T kernel(T a) { return log(T(1) + exp(a)); }
