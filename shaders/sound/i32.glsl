// Exact division for int. integer.glsl lists the functions.
#ifndef SOUND_I32_GLSL
#define SOUND_I32_GLSL

#define SOUND_INTEGER int
#define SOUND_WORD uint
#include "integer.glsl"

#endif
