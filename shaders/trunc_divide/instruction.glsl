// Divides with OpSDiv or OpUDiv.
// dtypes: integer
// vec4
T kernel(T a, T b) { return a / b; }
