// Compares with GLSL's != operator.
// dtypes: float integer
RESULT_T kernel(T a, T b) { return a != b; }
