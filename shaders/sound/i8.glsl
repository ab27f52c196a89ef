// Exact division for int8_t. integer.glsl lists the functions.
#ifndef SOUND_I8_GLSL
#define SOUND_I8_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require

#define SOUND_INTEGER int8_t
#define SOUND_WORD uint
#include "integer.glsl"

#endif
