// Calls GLSL's roundEven().
// dtypes: float
// vec4
T kernel(T a) { return roundEven(a); }
