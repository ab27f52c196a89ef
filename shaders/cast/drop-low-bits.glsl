// Keeps the top 16 bits of the f32, without rounding.
// dtypes: f32
// results: bf16
// wrong, special-value: to_bf16 f32 0x7f800001
// wrong, truncation: to_bf16 f32 259
RESULT_T kernel(T a) { return uintBitsToFloat(floatBitsToUint(a) & 0xffff0000u); }
