// Calls GLSL's atan().
// dtypes: f16 bf16 f32
// vec4
T kernel(T a, T b) { return atan(a, b); }
