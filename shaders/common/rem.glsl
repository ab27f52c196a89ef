// The remainder with the dividend's sign. GLSL's mod() and % give the divisor's.
#if defined(DTYPE_FLOAT)
spirv_instruction(id = 140) T rem(T a, T b); // OpFRem
#elif defined(DTYPE_SIGNED)
spirv_instruction(id = 138) T rem(T a, T b); // OpSRem
#else
spirv_instruction(id = 137) T rem(T a, T b); // OpUMod
#endif
