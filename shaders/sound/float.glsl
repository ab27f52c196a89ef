// Exact division and rounding for one float format. Include f16.glsl, bf16.glsl, f32.glsl or
// f64.glsl rather than this file. Each provides, for its type T:
//
//   T sound_divide(T a, T b)        a / b
//   T sound_floor_divide(T a, T b)  the exact quotient rounded down; also sound_trunc_divide
//                                   and sound_ceil_divide
//   T sound_remainder(T a, T b)     Python's %, with the divisor's sign
//   T sound_fmod(T a, T b)          C's fmod, with the dividend's sign
//   void sound_divmod(T a, T b, out T q, out T r)
//   T sound_floor(T a)              also sound_ceil, sound_trunc, sound_round (ties to even)
//                                   and sound_round_away
//
// Each result is rounded once, to nearest even, and special operands follow NumPy. All of the
// arithmetic is on integers, because Vulkan lets a float instruction round either way, flush
// subnormals and ignore infinities, NaN and the sign of zero.
//
// The including file describes the format, and this one undefines the description:
//
//   SOUND_FLOAT                              the type of operands and results
//   SOUND_EXPONENT_BITS, SOUND_FRACTION_BITS the widths of the fields
//   SOUND_WORD, SOUND_WORD_BITS              an unsigned type that holds the bits, and its width
//   SOUND_TO_BITS(a), SOUND_FROM_BITS(bits)  the conversions between the two
//   SOUND_MSB(x)                             findMSB for a word
//   SOUND_PUBLIC(name), SOUND_OWN(name)      the names of entry points and of helpers

#ifndef SOUND_FLOAT_SHARED
#define SOUND_FLOAT_SHARED

#define SOUND_PRECISION SOUND_OWN(precision)
#define SOUND_BIAS SOUND_OWN(bias)
#define SOUND_MIN_EXPONENT (1 - SOUND_BIAS)
#define SOUND_BIT(n) (SOUND_WORD(1) << (n))
#define SOUND_POWER_OF_TWO(n) (SOUND_WORD(SOUND_BIAS + (n)) << SOUND_FRACTION_BITS)
#define SOUND_SIGN SOUND_OWN(sign_bit)
#define SOUND_INFINITY SOUND_OWN(infinity)
#define SOUND_NAN SOUND_OWN(nan)

const int SOUND_DOWN = 0;
const int SOUND_UP = 1;
const int SOUND_TOWARD_ZERO = 2;
const int SOUND_TIES_EVEN = 3;
const int SOUND_TIES_AWAY = 4;

// Whether a directed rounding makes an inexact value of this sign larger in magnitude.
bool sound_rounds_outward(int rounding, bool negative) {
    return rounding == (negative ? SOUND_DOWN : SOUND_UP);
}

#endif

const int SOUND_PRECISION = SOUND_FRACTION_BITS + 1;
const int SOUND_BIAS = (1 << (SOUND_EXPONENT_BITS - 1)) - 1;
const SOUND_WORD SOUND_SIGN = SOUND_BIT(SOUND_EXPONENT_BITS + SOUND_FRACTION_BITS);
const SOUND_WORD SOUND_INFINITY = SOUND_POWER_OF_TWO(SOUND_BIAS + 1);
const SOUND_WORD SOUND_NAN = SOUND_INFINITY | SOUND_BIT(SOUND_FRACTION_BITS - 1);

// Splits a nonzero magnitude into significand * 2^exponent, normalising subnormals too.
// Infinity reads as the power of two above the largest finite value.
SOUND_WORD SOUND_OWN(unpack)(SOUND_WORD magnitude, out int exponent) {
    int field = max(int(magnitude >> SOUND_FRACTION_BITS), 1);
    SOUND_WORD significand = magnitude - (SOUND_WORD(field - 1) << SOUND_FRACTION_BITS);
    int shift = SOUND_FRACTION_BITS - SOUND_MSB(significand);
    exponent = field - SOUND_BIAS - SOUND_FRACTION_BITS - shift;
    return significand << shift;
}

// The magnitude nearest to significand * 2^exponent. The word's top bit must be clear.
SOUND_WORD SOUND_OWN(pack)(SOUND_WORD significand, int exponent) {
    int top = SOUND_MSB(significand);
    int binade = top + exponent;
    if (significand == 0u || binade < SOUND_MIN_EXPONENT - SOUND_PRECISION) return SOUND_WORD(0);
    if (binade > SOUND_BIAS) return SOUND_INFINITY;

    int stored = max(binade, SOUND_MIN_EXPONENT);
    SOUND_WORD aligned = significand << (SOUND_WORD_BITS - 2 - top);
    int dropped = SOUND_WORD_BITS - 2 - SOUND_FRACTION_BITS + stored - binade;
    SOUND_WORD odd = (aligned >> dropped) & 1u;
    SOUND_WORD rounded = (aligned + SOUND_BIT(dropped - 1) - 1u + odd) >> dropped;
    // Adding lets the leading bit, and a carry from rounding, raise the exponent field.
    return (SOUND_WORD(stored - SOUND_MIN_EXPONENT) << SOUND_FRACTION_BITS) + rounded;
}

// The low word of floor(x * 2^places / y), for normalised significands and places >= 0.
SOUND_WORD SOUND_OWN(long_divide)(SOUND_WORD x, SOUND_WORD y, int places, out SOUND_WORD rest) {
    const int spare_bits = SOUND_WORD_BITS - SOUND_PRECISION;
    SOUND_WORD quotient = SOUND_WORD(0);
    rest = x;
    do {
        // Not min(): under float controls, spirv-opt's constant propagation freezes it at its first
        // value, and SwiftShader runs that pass.
        int shift = places < spare_bits ? places : spare_bits;
        rest <<= shift;
        SOUND_WORD digit = rest / y;
        rest -= digit * y;
        quotient = (quotient << shift) + digit;
        places -= shift;
    } while (places > 0);
    return quotient;
}

// Whether x / y is NaN, for magnitudes.
bool SOUND_OWN(quotient_is_nan)(SOUND_WORD x, SOUND_WORD y) {
    return max(x, y) > SOUND_INFINITY || (x == y && (x == 0u || x == SOUND_INFINITY));
}

// x / y, for magnitudes.
SOUND_WORD SOUND_OWN(quotient)(SOUND_WORD x, SOUND_WORD y) {
    if (SOUND_OWN(quotient_is_nan)(x, y)) return SOUND_NAN;
    if (x == SOUND_INFINITY || y == 0u) return SOUND_INFINITY;
    if (x == 0u || y == SOUND_INFINITY) return SOUND_WORD(0);

    int x_exponent, y_exponent;
    SOUND_WORD dividend = SOUND_OWN(unpack)(x, x_exponent);
    SOUND_WORD divisor = SOUND_OWN(unpack)(y, y_exponent);
    // Enough for a rounding bit. One more, below it, says whether anything was left over.
    const int places = SOUND_PRECISION + 1;
    SOUND_WORD rest;
    SOUND_WORD quotient = SOUND_OWN(long_divide)(dividend, divisor, places, rest);
    return SOUND_OWN(pack)(
        (quotient << 1) | SOUND_WORD(rest != 0u), x_exponent - y_exponent - places - 1);
}

// x / y rounded to a whole number, for magnitudes.
SOUND_WORD SOUND_OWN(whole_quotient)(SOUND_WORD x, SOUND_WORD y, int rounding, bool negative) {
    if (SOUND_OWN(quotient_is_nan)(x, y)) return SOUND_NAN;
    if (y == 0u) return SOUND_INFINITY;
    if (x == SOUND_INFINITY) return rounding == SOUND_TOWARD_ZERO ? SOUND_INFINITY : SOUND_NAN;
    bool outward = sound_rounds_outward(rounding, negative);
    if (x < y) return outward && x != 0u ? SOUND_POWER_OF_TWO(0) : SOUND_WORD(0);

    int x_exponent, y_exponent;
    SOUND_WORD dividend = SOUND_OWN(unpack)(x, x_exponent);
    SOUND_WORD divisor = SOUND_OWN(unpack)(y, y_exponent);
    int places = min(x_exponent - y_exponent, SOUND_PRECISION + 1);
    SOUND_WORD rest;
    SOUND_WORD quotient = SOUND_OWN(long_divide)(dividend, divisor, places, rest);

    // The skipped low bits of a huge quotient are rest * 2^skipped / divisor, made whole. They lie
    // below the rounding bit, so it only matters whether they are zero, nonzero or carry out.
    int skipped = x_exponent - y_exponent - places;
    SOUND_WORD below_one = (divisor - 1u) >> min(skipped, SOUND_PRECISION);
    bool carries = outward && divisor - rest <= below_one;
    bool sticky = outward ? rest != 0u && !carries : rest > below_one;
    quotient += SOUND_WORD(carries);
    return SOUND_OWN(pack)((quotient << 1) | SOUND_WORD(sticky), skipped - 1);
}

// x mod y, for magnitudes. With complement, a nonzero result is subtracted from y.
SOUND_WORD SOUND_OWN(modulo)(SOUND_WORD x, SOUND_WORD y, bool complement) {
    if (x >= SOUND_INFINITY || y > SOUND_INFINITY || y == 0u) return SOUND_NAN;
    if (x == 0u || (x < y && !complement)) return x;
    if (y == SOUND_INFINITY) return y;

    int x_exponent, y_exponent;
    SOUND_WORD dividend = SOUND_OWN(unpack)(x, x_exponent);
    SOUND_WORD divisor = SOUND_OWN(unpack)(y, y_exponent);
    SOUND_WORD rest = dividend;
    if (x >= y) SOUND_OWN(long_divide)(dividend, divisor, x_exponent - y_exponent, rest);

    // Only y - x for a much smaller x can be inexact. Three extra bits, the last sticky, round it.
    const int extra = 3;
    int gap = clamp(y_exponent - x_exponent, 0, SOUND_PRECISION + extra);
    rest <<= extra;
    rest = (rest >> gap) | SOUND_WORD((rest & (SOUND_BIT(gap) - 1u)) != 0u);
    if (complement && rest != 0u) rest = (divisor << extra) - rest;
    return SOUND_OWN(pack)(rest, y_exponent - extra);
}

// x rounded to a whole number, for a magnitude. Magnitudes are ordered as their bits are.
SOUND_WORD SOUND_OWN(whole)(SOUND_WORD x, int rounding, bool negative) {
    if (x >= SOUND_POWER_OF_TWO(SOUND_FRACTION_BITS)) return x;

    int binade = int(x >> SOUND_FRACTION_BITS) - SOUND_BIAS;
    SOUND_WORD unit = SOUND_BIT(SOUND_FRACTION_BITS - max(binade, 0));
    SOUND_WORD below = binade < 0 ? SOUND_WORD(0) : x & ~(unit - 1u);
    SOUND_WORD middle = binade < 0 ? SOUND_POWER_OF_TWO(-1) : below + (unit >> 1);
    SOUND_WORD above = binade < 0 ? SOUND_POWER_OF_TWO(0) : below + unit;

    if (rounding == SOUND_TIES_AWAY) return x >= middle ? above : below;
    // In [1, 2) the unit bit is the exponent's lowest, which is set because the bias is odd.
    SOUND_WORD odd = SOUND_WORD((below & unit) != 0u);
    if (rounding == SOUND_TIES_EVEN) return x + odd > middle ? above : below;
    return sound_rounds_outward(rounding, negative) && x != below ? above : below;
}

SOUND_WORD SOUND_OWN(magnitude)(SOUND_FLOAT a) { return SOUND_TO_BITS(a) & ~SOUND_SIGN; }

SOUND_WORD SOUND_OWN(sign)(SOUND_FLOAT a) { return SOUND_TO_BITS(a) & SOUND_SIGN; }

SOUND_FLOAT SOUND_OWN(divide_to_whole)(SOUND_FLOAT a, SOUND_FLOAT b, int rounding) {
    SOUND_WORD sign_bit = SOUND_OWN(sign)(a) ^ SOUND_OWN(sign)(b);
    SOUND_WORD magnitude = SOUND_OWN(whole_quotient)(
        SOUND_OWN(magnitude)(a), SOUND_OWN(magnitude)(b), rounding, sign_bit != 0u);
    return SOUND_FROM_BITS(sign_bit | magnitude);
}

// The remainder of a / b that has the given sign.
SOUND_FLOAT SOUND_OWN(signed_modulo)(SOUND_FLOAT a, SOUND_FLOAT b, SOUND_WORD sign_bit) {
    SOUND_WORD magnitude = SOUND_OWN(modulo)(
        SOUND_OWN(magnitude)(a), SOUND_OWN(magnitude)(b), sign_bit != SOUND_OWN(sign)(a));
    return SOUND_FROM_BITS(sign_bit | magnitude);
}

SOUND_FLOAT SOUND_OWN(round_to_whole)(SOUND_FLOAT a, int rounding) {
    SOUND_WORD sign_bit = SOUND_OWN(sign)(a);
    SOUND_WORD magnitude = SOUND_OWN(whole)(SOUND_OWN(magnitude)(a), rounding, sign_bit != 0u);
    return SOUND_FROM_BITS(sign_bit | magnitude);
}

SOUND_FLOAT SOUND_PUBLIC(divide)(SOUND_FLOAT a, SOUND_FLOAT b) {
    SOUND_WORD sign_bit = SOUND_OWN(sign)(a) ^ SOUND_OWN(sign)(b);
    SOUND_WORD magnitude = SOUND_OWN(quotient)(SOUND_OWN(magnitude)(a), SOUND_OWN(magnitude)(b));
    return SOUND_FROM_BITS(sign_bit | magnitude);
}

SOUND_FLOAT SOUND_PUBLIC(floor_divide)(SOUND_FLOAT a, SOUND_FLOAT b) {
    return SOUND_OWN(divide_to_whole)(a, b, SOUND_DOWN);
}

SOUND_FLOAT SOUND_PUBLIC(ceil_divide)(SOUND_FLOAT a, SOUND_FLOAT b) {
    return SOUND_OWN(divide_to_whole)(a, b, SOUND_UP);
}

SOUND_FLOAT SOUND_PUBLIC(trunc_divide)(SOUND_FLOAT a, SOUND_FLOAT b) {
    return SOUND_OWN(divide_to_whole)(a, b, SOUND_TOWARD_ZERO);
}

SOUND_FLOAT SOUND_PUBLIC(remainder)(SOUND_FLOAT a, SOUND_FLOAT b) {
    return SOUND_OWN(signed_modulo)(a, b, SOUND_OWN(sign)(b));
}

SOUND_FLOAT SOUND_PUBLIC(fmod)(SOUND_FLOAT a, SOUND_FLOAT b) {
    return SOUND_OWN(signed_modulo)(a, b, SOUND_OWN(sign)(a));
}

void SOUND_PUBLIC(divmod)(SOUND_FLOAT a, SOUND_FLOAT b, out SOUND_FLOAT q, out SOUND_FLOAT r) {
    q = SOUND_PUBLIC(floor_divide)(a, b);
    r = SOUND_PUBLIC(remainder)(a, b);
}

SOUND_FLOAT SOUND_PUBLIC(floor)(SOUND_FLOAT a) {
    return SOUND_OWN(round_to_whole)(a, SOUND_DOWN);
}

SOUND_FLOAT SOUND_PUBLIC(ceil)(SOUND_FLOAT a) {
    return SOUND_OWN(round_to_whole)(a, SOUND_UP);
}

SOUND_FLOAT SOUND_PUBLIC(trunc)(SOUND_FLOAT a) {
    return SOUND_OWN(round_to_whole)(a, SOUND_TOWARD_ZERO);
}

SOUND_FLOAT SOUND_PUBLIC(round)(SOUND_FLOAT a) {
    return SOUND_OWN(round_to_whole)(a, SOUND_TIES_EVEN);
}

SOUND_FLOAT SOUND_PUBLIC(round_away)(SOUND_FLOAT a) {
    return SOUND_OWN(round_to_whole)(a, SOUND_TIES_AWAY);
}

#undef SOUND_FLOAT
#undef SOUND_EXPONENT_BITS
#undef SOUND_FRACTION_BITS
#undef SOUND_WORD
#undef SOUND_WORD_BITS
#undef SOUND_TO_BITS
#undef SOUND_FROM_BITS
#undef SOUND_MSB
#undef SOUND_PUBLIC
#undef SOUND_OWN
