// Calls GLSL's sqrt().
// dtypes: float
// vec4
T kernel(T a) { return sqrt(a); }
