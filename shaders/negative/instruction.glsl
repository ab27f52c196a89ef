// Negates with OpFNegate or OpSNegate.
// dtypes: float integer
// vec4
T kernel(T a) { return -a; }
