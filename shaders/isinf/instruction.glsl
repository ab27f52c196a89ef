// Calls GLSL's isinf().
// dtypes: float
// vec4
RESULT_T kernel(T a) { return isinf(a); }
