// Calls GLSL's max().
// dtypes: float integer
// vec4
T kernel(T a, T b) { return max(a, b); }
