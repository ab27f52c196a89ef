// Exact division for uint8_t. integer.glsl lists the functions.
#ifndef SOUND_U8_GLSL
#define SOUND_U8_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

#define SOUND_INTEGER uint8_t
#define SOUND_WORD uint
#include "integer.glsl"

#endif
