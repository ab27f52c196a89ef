// Calls GLSL's exp2().
// dtypes: f16 bf16 f32
// vec4
T kernel(T a) { return exp2(a); }
