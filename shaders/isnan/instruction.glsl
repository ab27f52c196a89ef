// Calls GLSL's isnan().
// dtypes: float
// vec4
RESULT_T kernel(T a) { return isnan(a); }
