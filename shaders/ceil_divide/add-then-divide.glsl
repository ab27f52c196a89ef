// Adds one less than the divisor, then divides.
// dtypes: integer
T kernel(T a, T b) { return (a + b - T(1)) / b; }
