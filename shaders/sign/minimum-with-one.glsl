// Takes the smaller of the operand and 1.
// dtypes: unsigned
T kernel(T a) { return min(a, T(1)); }
