// The bits of a float as (low, high) words with the sign on top, so that no format needs an integer
// type of its own width.
#ifndef COMMON_BITS_GLSL
#define COMMON_BITS_GLSL

#if defined(DTYPE_F64)
uvec2 to_words(T a) { return unpackDouble2x32(a); }
T from_words(uvec2 words) { return packDouble2x32(words); }
#elif defined(DTYPE_F16)
uvec2 to_words(T a) { return uvec2(0u, packFloat2x16(f16vec2(a)) << 16); }
T from_words(uvec2 words) { return unpackFloat2x16(words.y).y; }
#else
uvec2 to_words(T a) { return uvec2(0u, floatBitsToUint(a)); }
T from_words(uvec2 words) { return uintBitsToFloat(words.y); }
#endif

T copy_sign(T a, T b) {
    const uvec2 sign_bit = uvec2(0u, 0x80000000u);
    return from_words((to_words(a) & ~sign_bit) | (to_words(b) & sign_bit));
}

#endif
