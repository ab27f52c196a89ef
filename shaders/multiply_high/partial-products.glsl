// Sums four products of 32-bit halves, then corrects for negative operands.
// dtypes: i64 u64
uint64_t low_half(uint64_t x) { return x & 0xfffffffful; }
uint64_t high_half(uint64_t x) { return x >> 32; }

T kernel(T a, T b) {
    uint64_t x = uint64_t(a), y = uint64_t(b);
    uint64_t first = high_half(x) * low_half(y) + high_half(low_half(x) * low_half(y));
    uint64_t second = low_half(x) * high_half(y) + low_half(first);
    T high = T(high_half(x) * high_half(y) + high_half(first) + high_half(second));
#ifdef DTYPE_SIGNED
    if (a < T(0)) high -= b;
    if (b < T(0)) high -= a;
#endif
    return high;
}
