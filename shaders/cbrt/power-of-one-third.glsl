// Raises the magnitude to the power 1/3 and multiplies by the sign.
// dtypes: f16 bf16 f32
// wrong, inaccurate: cbrt f32 2e-6
// wrong, lost-zero-sign: cbrt f32 -0
T kernel(T a) { return sign(a) * pow(abs(a), T(1.0 / 3.0)); }
