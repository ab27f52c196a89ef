// Calls GLSL's fract().
// dtypes: float
// vec4
T kernel(T a) { return fract(a); }
