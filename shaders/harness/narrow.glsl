// Rounds a float to its top bits. Integer operations do it, because drivers drop float round trips.

uint ulpfuzz_narrow(float value) {
  const int dropped = 32 - RESULT_BITS;
  uint bits = floatBitsToUint(value);
  uint nearest_even = (bits + ((1u << (dropped - 1)) - 1u) + ((bits >> dropped) & 1u)) >> dropped;
  return (bits & 0x7fffffffu) > 0x7f800000u ? 0x7fc00000u >> dropped : nearest_even;
}

uvec4 ulpfuzz_narrow(vec4 value) {
  return uvec4(ulpfuzz_narrow(value.x), ulpfuzz_narrow(value.y), ulpfuzz_narrow(value.z), ulpfuzz_narrow(value.w));
}
