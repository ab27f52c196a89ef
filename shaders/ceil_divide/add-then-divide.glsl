// Adds one less than the divisor, then divides.
// dtypes: integer
// wrong, assumes-positive: ceil_divide i32 1 -1
// wrong, overflow: ceil_divide i32 2147483646 3
T kernel(T a, T b) { return (a + b - T(1)) / b; }
