// Adds 1, then calls log().
// dtypes: f16 bf16 f32
T kernel(T a) { return log(T(1) + a); }
