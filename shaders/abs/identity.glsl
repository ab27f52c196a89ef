// Returns the operand, which cannot be negative.
// dtypes: unsigned
T kernel(T a) { return a; }
