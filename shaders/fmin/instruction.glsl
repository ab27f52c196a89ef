// Uses the NMin instruction, which ignores a NaN operand.
// dtypes: float
// vec4
spirv_instruction(set = "GLSL.std.450", id = 79) T nmin(T a, T b);

T kernel(T a, T b) { return nmin(a, b); }
