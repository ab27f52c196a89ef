// Multiplies log2() by the base-10 logarithm of 2.
// dtypes: f16 bf16 f32
T kernel(T a) { return log2(a) * T(0.30102999566398120); }
