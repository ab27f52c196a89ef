// An operand that is the top of a float, as bf16 is, travels as its bits.

float ulpfuzz_widen(uint bits) { return uintBitsToFloat(bits << (32 - ULPFUZZ_WIDENED_BITS)); }
vec4 ulpfuzz_widen(uvec4 bits) { return uintBitsToFloat(bits << (32 - ULPFUZZ_WIDENED_BITS)); }
