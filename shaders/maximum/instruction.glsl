// Calls GLSL's max().
// dtypes: float integer
// vec4
// wrong, special-value: maximum f32 nan 1
T kernel(T a, T b) { return max(a, b); }
