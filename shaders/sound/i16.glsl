// Exact division for int16_t. integer.glsl lists the functions.
#ifndef SOUND_I16_GLSL
#define SOUND_I16_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require

#define SOUND_INTEGER int16_t
#define SOUND_WORD uint
#include "integer.glsl"

#endif
