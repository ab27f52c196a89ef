// Rounds the float quotient down, and subtracts that multiple of the divisor.
// dtypes: float
// wrong, lost-zero-sign: divmod f32 1 -1
// wrong, overflow: divmod f32 -3.4e38 3e36
// wrong, rounded-quotient: divmod f32 1 0.1
void kernel(T a, T b, out T q, out T r) {
    q = floor(a / b);
    r = a - b * q;
}
