// Calls GLSL's sin().
// dtypes: f16 bf16 f32
// vec4
T kernel(T a) { return sin(a); }
