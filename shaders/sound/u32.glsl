// Exact division for uint. integer.glsl lists the functions.
#ifndef SOUND_U32_GLSL
#define SOUND_U32_GLSL

#define SOUND_INTEGER uint
#define SOUND_WORD uint
#include "integer.glsl"

#endif
