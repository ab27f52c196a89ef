// Calls GLSL's modf().
// dtypes: float
void kernel(T a, out T fraction, out T whole) { fraction = modf(a, whole); }
