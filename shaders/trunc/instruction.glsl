// Calls GLSL's trunc().
// dtypes: float
// vec4
T kernel(T a) { return trunc(a); }
