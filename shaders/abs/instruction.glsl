// Calls GLSL's abs().
// dtypes: float signed
// vec4
T kernel(T a) { return abs(a); }
