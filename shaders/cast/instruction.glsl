// Converts with one instruction, going through f32 for bf16.
// dtypes: float integer
// results: float integer
// vec4
// wrong, double-rounding: to_bf16 i32 324010000
// wrong, overflow: to_bf16 f64 3.3961775e38
RESULT_T kernel(T a) { return RESULT_T(a); }
