// Calls GLSL's log().
// dtypes: f16 bf16 f32
// vec4
T kernel(T a) { return log(a); }
