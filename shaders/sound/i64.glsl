// Exact division for int64_t. integer.glsl lists the functions.
#ifndef SOUND_I64_GLSL
#define SOUND_I64_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

#define SOUND_INTEGER int64_t
#define SOUND_WORD uint64_t
#include "integer.glsl"

#endif
