// Takes the square root of the sum of squares, without scaling.
// dtypes: float
T kernel(T a, T b) { return sqrt(a * a + b * b); }
