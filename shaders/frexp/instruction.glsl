// Calls GLSL's frexp().
// dtypes: float
void kernel(T a, out T m, out int e) { m = frexp(a, e); }
