// Exact division and rounding for float. float.glsl lists the functions.
#ifndef SOUND_F32_GLSL
#define SOUND_F32_GLSL

#define SOUND_FLOAT float
#define SOUND_EXPONENT_BITS 8
#define SOUND_FRACTION_BITS 23
#define SOUND_WORD uint
#define SOUND_WORD_BITS 32
#define SOUND_TO_BITS(a) floatBitsToUint(a)
#define SOUND_FROM_BITS(bits) uintBitsToFloat(bits)
#define SOUND_MSB(x) findMSB(x)
#define SOUND_PUBLIC(name) sound_##name
#define SOUND_OWN(name) sound_f32_own_##name
#include "float.glsl"

#endif
