// Exact division and rounding for double. float.glsl lists the functions.
#ifndef SOUND_F64_GLSL
#define SOUND_F64_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

// Vulkan has findMSB for 32 bits only.
int sound_find_msb(uint64_t x) {
    uint high = uint(x >> 32);
    return high != 0u ? 32 + findMSB(high) : findMSB(uint(x));
}

#define SOUND_FLOAT double
#define SOUND_EXPONENT_BITS 11
#define SOUND_FRACTION_BITS 52
#define SOUND_WORD uint64_t
#define SOUND_WORD_BITS 64
#define SOUND_TO_BITS(a) doubleBitsToUint64(a)
#define SOUND_FROM_BITS(bits) uint64BitsToDouble(bits)
#define SOUND_MSB(x) sound_find_msb(x)
#define SOUND_PUBLIC(name) sound_##name
#define SOUND_OWN(name) sound_f64_own_##name
#include "float.glsl"

#endif
