// Raises the magnitude to the power 1/3 and multiplies by the sign.
// dtypes: f16 bf16 f32
T kernel(T a) { return sign(a) * pow(abs(a), T(1.0 / 3.0)); }
