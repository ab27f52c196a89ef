// Rounds the float quotient down, and subtracts that multiple of the divisor.
// dtypes: float
void kernel(T a, T b, out T q, out T r) {
    q = floor(a / b);
    r = a - b * q;
}
