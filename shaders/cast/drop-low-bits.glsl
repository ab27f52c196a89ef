// Keeps the top 16 bits of the f32, without rounding.
// dtypes: f32
// results: bf16
RESULT_T kernel(T a) { return uintBitsToFloat(floatBitsToUint(a) & 0xffff0000u); }
