// Divides as floats, rounds down and converts back.
// dtypes: i32
// wrong, rounded-quotient: floor_divide i32 50000000 3
T kernel(T a, T b) { return T(floor(float(a) / float(b))); }
