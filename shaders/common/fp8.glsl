// Conversions between float and the bits of the two 8-bit formats. E5M2 is laid out as IEEE 754
// would have it. E4M3 has no infinity: its top binade is finite, except for NaN at 0x7f.

const uint FP8_NAN = 0x7fu;
const uint F32_INFINITY = 0x7f800000u;

// The first magnitude that is not finite.
uint fp8_overflow(bool e4m3) { return e4m3 ? FP8_NAN : 0x7cu; }

int fp8_fraction_bits(bool e4m3) { return e4m3 ? 3 : 2; }

// How much larger the exponent field of a float is, for the same value.
int fp8_rebias(bool e4m3) { return 127 - (e4m3 ? 7 : 15); }

float fp8_decode(uint bits, bool e4m3) {
    int fraction_bits = fp8_fraction_bits(e4m3);
    uint magnitude = bits & 0x7fu;
    uint wide = (magnitude << (23 - fraction_bits)) + (uint(fp8_rebias(e4m3)) << 23);
    if (magnitude >> fraction_bits == 0u) {
        float smallest = uintBitsToFloat(uint(fp8_rebias(e4m3) + 1 - fraction_bits) << 23);
        wide = floatBitsToUint(float(magnitude) * smallest);
    }
    if (magnitude >= fp8_overflow(e4m3)) {
        wide = magnitude == 0x7cu ? F32_INFINITY : F32_INFINITY | 0x400000u;
    }
    return uintBitsToFloat(((bits & 0x80u) << 24) | wide);
}

// Rounds to nearest even.
uint fp8_encode(float a, bool e4m3) {
    int fraction_bits = fp8_fraction_bits(e4m3);
    uint bits = floatBitsToUint(a);
    uint wide = bits & 0x7fffffffu;
    int field = int(wide >> 23) - fp8_rebias(e4m3);
    uint significand = (wide & 0x7fffffu) | 0x800000u;
    int dropped = min(23 - fraction_bits + max(1 - field, 0), 31);
    uint odd = (significand >> dropped) & 1u;
    uint rounded = (significand + (1u << (dropped - 1)) - 1u + odd) >> dropped;
    uint magnitude = min((uint(max(field - 1, 0)) << fraction_bits) + rounded, fp8_overflow(e4m3));
    return ((bits >> 24) & 0x80u) | (wide > F32_INFINITY ? FP8_NAN : magnitude);
}

#if defined(DTYPE_E4M3)
float decode_operand(uint a) { return fp8_decode(a, true); }
#elif defined(DTYPE_E5M2)
float decode_operand(uint a) { return fp8_decode(a, false); }
#endif

#if defined(RESULT_E4M3)
uint encode_result(float a) { return fp8_encode(a, true); }
#elif defined(RESULT_E5M2)
uint encode_result(float a) { return fp8_encode(a, false); }
#endif
