// Calls GLSL's min().
// dtypes: float integer
// vec4
T kernel(T a, T b) { return min(a, b); }
