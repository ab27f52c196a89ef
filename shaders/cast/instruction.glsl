// Converts with one instruction, going through f32 for bf16.
// dtypes: float integer
// results: float integer
// vec4
RESULT_T kernel(T a) { return RESULT_T(a); }
