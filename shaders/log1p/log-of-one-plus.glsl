// Adds 1, then calls log().
// dtypes: f16 bf16 f32
// wrong, inaccurate: log1p f32 0.1
// wrong, lost-zero-sign: log1p f32 -0
T kernel(T a) { return log(T(1) + a); }
