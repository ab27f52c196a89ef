// The sound library for the dtype under test. SOUND(op) names its function for an op.
#if defined(DTYPE_F16)
#include "sound/f16.glsl"
#elif defined(DTYPE_BF16)
#include "sound/bf16.glsl"
#elif defined(DTYPE_F32)
#include "sound/f32.glsl"
#elif defined(DTYPE_F64)
#include "sound/f64.glsl"
#elif defined(DTYPE_I8)
#include "sound/i8.glsl"
#elif defined(DTYPE_I16)
#include "sound/i16.glsl"
#elif defined(DTYPE_I32)
#include "sound/i32.glsl"
#elif defined(DTYPE_I64)
#include "sound/i64.glsl"
#elif defined(DTYPE_U8)
#include "sound/u8.glsl"
#elif defined(DTYPE_U16)
#include "sound/u16.glsl"
#elif defined(DTYPE_U32)
#include "sound/u32.glsl"
#elif defined(DTYPE_U64)
#include "sound/u64.glsl"
#endif

#ifdef DTYPE_BF16
#define SOUND(op) sound_bf16_##op
#else
#define SOUND(op) sound_##op
#endif
