// Calls GLSL's clamp().
// dtypes: float integer
// vec4
T kernel(T a, T b, T c) { return clamp(a, b, c); }
