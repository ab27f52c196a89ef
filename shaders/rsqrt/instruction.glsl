// Calls GLSL's inversesqrt().
// dtypes: float
// vec4
T kernel(T a) { return inversesqrt(a); }
