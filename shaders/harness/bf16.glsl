// bf16 travels as its bits. Integer operations do the rounding, because drivers drop float round trips.

float ulpfuzz_widen(uint bits) { return uintBitsToFloat(bits << 16); }
vec4 ulpfuzz_widen(uvec4 bits) { return uintBitsToFloat(bits << 16); }

uint ulpfuzz_narrow(float value) {
  uint bits = floatBitsToUint(value);
  uint nearest_even = (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
  return (bits & 0x7fffffffu) > 0x7f800000u ? 0x7fc0u : nearest_even;
}

uvec4 ulpfuzz_narrow(vec4 value) {
  return uvec4(ulpfuzz_narrow(value.x), ulpfuzz_narrow(value.y), ulpfuzz_narrow(value.z), ulpfuzz_narrow(value.w));
}
