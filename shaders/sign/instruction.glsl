// Calls GLSL's sign().
// dtypes: float signed
// vec4
T kernel(T a) { return sign(a); }
