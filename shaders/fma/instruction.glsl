// Calls GLSL's fma().
// dtypes: float
// vec4
T kernel(T a, T b, T c) { return fma(a, b, c); }
