// Computes (exp(2a) - 1) / (exp(2a) + 1).
// dtypes: f16 bf16 f32
T kernel(T a) {
    T e = exp(T(2) * a);
    return (e - T(1)) / (e + T(1));
}
