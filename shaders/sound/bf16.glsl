// Exact division and rounding for bfloat16 values held in a float. float.glsl lists the functions.
// Their names here start with sound_bf16_, since the type cannot tell them from those for f32.
#ifndef SOUND_BF16_GLSL
#define SOUND_BF16_GLSL

#define SOUND_FLOAT float
#define SOUND_EXPONENT_BITS 8
#define SOUND_FRACTION_BITS 7
#define SOUND_WORD uint
#define SOUND_WORD_BITS 32
#define SOUND_TO_BITS(a) (floatBitsToUint(a) >> 16)
#define SOUND_FROM_BITS(bits) uintBitsToFloat((bits) << 16)
#define SOUND_MSB(x) findMSB(x)
#define SOUND_PUBLIC(name) sound_bf16_##name
#define SOUND_OWN(name) sound_bf16_own_##name
#include "float.glsl"

#endif
