// Pairs GLSL's / with its %.
// dtypes: integer
void kernel(T a, T b, out T q, out T r) {
    q = a / b;
    r = a % b;
}
