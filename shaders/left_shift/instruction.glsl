// Shifts with OpShiftLeftLogical.
// dtypes: integer
// vec4
T kernel(T a, T b) { return a << b; }
