// Uses the NMax instruction, which ignores a NaN operand.
// dtypes: float
// vec4
spirv_instruction(set = "GLSL.std.450", id = 80) T nmax(T a, T b);

T kernel(T a, T b) { return nmax(a, b); }
