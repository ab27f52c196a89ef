// Calls GLSL's ldexp().
// dtypes: float
T kernel(T a, int b) { return ldexp(a, b); }
