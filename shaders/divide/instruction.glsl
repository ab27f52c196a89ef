// Divides with OpFDiv.
// dtypes: float
// vec4
T kernel(T a, T b) { return a / b; }
