// Conversions between float and the bits of an 8-bit format. One with an infinity is laid out as IEEE 754 would
// have it. In one without, such as E4M3, the top binade is finite, except for NaN at 0x7f.

const uint FP8_NAN = 0x7fu;
const uint F32_INFINITY = 0x7f800000u;

// The first magnitude that is not finite.
uint fp8_overflow(int fraction_bits, bool has_infinity) {
    return has_infinity ? 0x80u - (1u << fraction_bits) : FP8_NAN;
}

// How much larger the exponent field of a float is, for the same value.
int fp8_rebias(int fraction_bits) { return 128 - (0x40 >> fraction_bits); }

float fp8_decode(uint bits, int fraction_bits, bool has_infinity) {
    uint overflow = fp8_overflow(fraction_bits, has_infinity);
    uint magnitude = bits & 0x7fu;
    uint wide = (magnitude << (23 - fraction_bits)) + (uint(fp8_rebias(fraction_bits)) << 23);
    if (magnitude >> fraction_bits == 0u) {
        float smallest = uintBitsToFloat(uint(fp8_rebias(fraction_bits) + 1 - fraction_bits) << 23);
        wide = floatBitsToUint(float(magnitude) * smallest);
    }
    if (magnitude >= overflow) {
        wide = has_infinity && magnitude == overflow ? F32_INFINITY : F32_INFINITY | 0x400000u;
    }
    return uintBitsToFloat(((bits & 0x80u) << 24) | wide);
}

// Rounds to nearest even.
uint fp8_encode(float a, int fraction_bits, bool has_infinity) {
    uint overflow = fp8_overflow(fraction_bits, has_infinity);
    uint bits = floatBitsToUint(a);
    uint wide = bits & 0x7fffffffu;
    int field = int(wide >> 23) - fp8_rebias(fraction_bits);
    uint significand = (wide & 0x7fffffu) | 0x800000u;
    int dropped = min(23 - fraction_bits + max(1 - field, 0), 31);
    uint odd = (significand >> dropped) & 1u;
    uint rounded = (significand + (1u << (dropped - 1)) - 1u + odd) >> dropped;
    uint magnitude = min((uint(max(field - 1, 0)) << fraction_bits) + rounded, overflow);
    return ((bits >> 24) & 0x80u) | (wide > F32_INFINITY ? FP8_NAN : magnitude);
}

#if defined(DTYPE_FLOAT) && DTYPE_BITS == 8
float decode_operand(uint a) { return fp8_decode(a, DTYPE_FRACTION_BITS, DTYPE_HAS_INFINITY); }
#endif

#if defined(RESULT_FLOAT) && RESULT_BITS == 8
uint encode_result(float a) { return fp8_encode(a, RESULT_FRACTION_BITS, RESULT_HAS_INFINITY); }
#endif
