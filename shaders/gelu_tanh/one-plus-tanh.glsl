// Computes a / 2 * (1 + tanh(sqrt(2 / pi) * (a + 0.044715 a^3))).
// dtypes: f16 bf16 f32
// wrong, inaccurate: gelu_tanh f32 -3
// wrong, special-value: gelu_tanh f32 -inf
T kernel(T a) {
    T inner = T(0.79788456080286536) * (a + T(0.044715) * a * a * a);
    return T(0.5) * a * (T(1) + tanh(inner));
}
