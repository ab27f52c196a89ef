// Computes (exp(2a) - 1) / (exp(2a) + 1).
// dtypes: f16 bf16 f32
// wrong, inaccurate: tanh f32 0.01
// wrong, lost-zero-sign: tanh f32 -0
// wrong, nan-result: tanh f32 45
// wrong, special-value: tanh f32 inf
T kernel(T a) {
    T e = exp(T(2) * a);
    return (e - T(1)) / (e + T(1));
}
