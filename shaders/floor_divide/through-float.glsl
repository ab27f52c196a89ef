// Divides as floats, rounds down and converts back.
// dtypes: i32
T kernel(T a, T b) { return T(floor(float(a) / float(b))); }
