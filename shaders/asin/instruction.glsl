// Calls GLSL's asin().
// dtypes: f16 bf16 f32
// vec4
T kernel(T a) { return asin(a); }
