// Exact division for uint16_t. integer.glsl lists the functions.
#ifndef SOUND_U16_GLSL
#define SOUND_U16_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require

#define SOUND_INTEGER uint16_t
#define SOUND_WORD uint
#include "integer.glsl"

#endif
