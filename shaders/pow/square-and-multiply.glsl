// Squares the base for each bit of the exponent, and multiplies where the bit is set.
// dtypes: integer
T kernel(T a, T b) {
    T power = T(1);
    for (; b > T(0); b >>= 1) {
        if ((b & T(1)) != T(0)) power *= a;
        a *= a;
    }
    return power;
}
