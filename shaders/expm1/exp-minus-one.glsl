// Subtracts 1 from exp().
// dtypes: f16 bf16 f32
T kernel(T a) { return exp(a) - T(1); }
