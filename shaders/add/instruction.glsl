// Adds with OpFAdd or OpIAdd.
// dtypes: float integer
// vec4
T kernel(T a, T b) { return a + b; }
