// Calls GLSL's min().
// dtypes: float integer
// vec4
// wrong, special-value: minimum f32 nan 1
T kernel(T a, T b) { return min(a, b); }
