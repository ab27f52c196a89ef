// Calls GLSL's fma().
// dtypes: float
// vec4
// wrong, double-rounding: fma bf16 3008 -112 -0.01
// wrong, overflow: fma bf16 4.85e37 7 -1
T kernel(T a, T b, T c) { return fma(a, b, c); }
