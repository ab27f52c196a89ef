// Exact division for uint64_t. integer.glsl lists the functions.
#ifndef SOUND_U64_GLSL
#define SOUND_U64_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

#define SOUND_INTEGER uint64_t
#define SOUND_WORD uint64_t
#include "integer.glsl"

#endif
