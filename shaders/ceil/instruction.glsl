// Calls GLSL's ceil().
// dtypes: float
// vec4
T kernel(T a) { return ceil(a); }
