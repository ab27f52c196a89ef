// Divides 1 by the operand with OpFDiv.
// dtypes: float
// vec4
T kernel(T a) { return T(1) / a; }
