// Exact division and rounding for float16_t. float.glsl lists the functions.
#ifndef SOUND_F16_GLSL
#define SOUND_F16_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#define SOUND_FLOAT float16_t
#define SOUND_EXPONENT_BITS 5
#define SOUND_FRACTION_BITS 10
#define SOUND_WORD uint
#define SOUND_WORD_BITS 32
#define SOUND_TO_BITS(a) (packFloat2x16(f16vec2(a)) >> 16)
#define SOUND_FROM_BITS(bits) unpackFloat2x16(bits).x
#define SOUND_MSB(x) findMSB(x)
#define SOUND_PUBLIC(name) sound_##name
#define SOUND_OWN(name) sound_f16_own_##name
#include "float.glsl"

#endif
