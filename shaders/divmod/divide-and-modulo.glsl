// Pairs GLSL's / with its %.
// dtypes: integer
// wrong, dividend-sign: divmod i32 -1 2
void kernel(T a, T b, out T q, out T r) {
    q = a / b;
    r = a % b;
}
