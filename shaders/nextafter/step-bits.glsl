// Compares as floats, then adds 1 to the bits or subtracts 1 from them.
// dtypes: float
#include "common/bits.glsl"

#ifdef DTYPE_F64
const uvec2 LAST_BIT = uvec2(1u, 0u);
#else
const uvec2 LAST_BIT = uvec2(0u, 1u << (32 - DTYPE_BITS));
#endif

T kernel(T a, T b) {
    if (isnan(a) || isnan(b)) return a + b;
    if (a == b) return b;
    if (a == T(0)) return copy_sign(from_words(LAST_BIT), b);

    uvec2 words = to_words(a);
    uint carry;
    if ((a < b) == (a > T(0))) {
        words.x = uaddCarry(words.x, LAST_BIT.x, carry);
        words.y += LAST_BIT.y + carry;
    } else {
        words.x = usubBorrow(words.x, LAST_BIT.x, carry);
        words.y -= LAST_BIT.y + carry;
    }
    return from_words(words);
}
