// Calls GLSL's sign().
// dtypes: float signed
// vec4
// wrong, special-value: sign f32 nan
T kernel(T a) { return sign(a); }
