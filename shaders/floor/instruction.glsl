// Calls GLSL's floor().
// dtypes: float
// vec4
T kernel(T a) { return floor(a); }
