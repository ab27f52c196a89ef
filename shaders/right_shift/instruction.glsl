// Shifts with OpShiftRightArithmetic if signed, else OpShiftRightLogical.
// dtypes: integer
// vec4
T kernel(T a, T b) { return a >> b; }
