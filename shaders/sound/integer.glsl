// Exact division for one integer type. Include i8.glsl ... u64.glsl rather than this file. Each
// provides, for its type T:
//
//   T sound_floor_divide(T a, T b)  also sound_trunc_divide and sound_ceil_divide
//   T sound_remainder(T a, T b)     Python's %, with the divisor's sign
//   T sound_fmod(T a, T b)          C's %, with the dividend's sign
//   void sound_divmod(T a, T b, out T q, out T r)
//
// Only magnitudes are divided, because Vulkan leaves % undefined for negative operands. MIN / -1
// wraps. A zero divisor acts as 1, since dividing by it would make the whole dispatch undefined.
//
// The including file names the type, SOUND_INTEGER, and an unsigned one at least as wide,
// SOUND_WORD. This one undefines both.

void sound_truncating_divmod(
    SOUND_INTEGER a, SOUND_INTEGER b, out SOUND_INTEGER q, out SOUND_INTEGER r
) {
    bool a_negative = a < SOUND_INTEGER(0);
    bool b_negative = b < SOUND_INTEGER(0);
    SOUND_WORD x = a_negative ? 0u - SOUND_WORD(a) : SOUND_WORD(a);
    SOUND_WORD y = max(b_negative ? 0u - SOUND_WORD(b) : SOUND_WORD(b), SOUND_WORD(1));
    SOUND_WORD quotient = x / y;
    SOUND_WORD rest = x - quotient * y;
    q = SOUND_INTEGER(a_negative != b_negative ? 0u - quotient : quotient);
    r = SOUND_INTEGER(a_negative ? 0u - rest : rest);
}

bool sound_signs_differ(SOUND_INTEGER a, SOUND_INTEGER b) {
    return (a ^ b) < SOUND_INTEGER(0);
}

void sound_divmod(SOUND_INTEGER a, SOUND_INTEGER b, out SOUND_INTEGER q, out SOUND_INTEGER r) {
    sound_truncating_divmod(a, b, q, r);
    if (r != SOUND_INTEGER(0) && sound_signs_differ(a, b)) {
        q -= SOUND_INTEGER(1);
        r += b;
    }
}

SOUND_INTEGER sound_floor_divide(SOUND_INTEGER a, SOUND_INTEGER b) {
    SOUND_INTEGER q, r;
    sound_divmod(a, b, q, r);
    return q;
}

SOUND_INTEGER sound_ceil_divide(SOUND_INTEGER a, SOUND_INTEGER b) {
    SOUND_INTEGER q, r;
    sound_truncating_divmod(a, b, q, r);
    if (r != SOUND_INTEGER(0) && !sound_signs_differ(a, b)) q += SOUND_INTEGER(1);
    return q;
}

SOUND_INTEGER sound_trunc_divide(SOUND_INTEGER a, SOUND_INTEGER b) {
    SOUND_INTEGER q, r;
    sound_truncating_divmod(a, b, q, r);
    return q;
}

SOUND_INTEGER sound_remainder(SOUND_INTEGER a, SOUND_INTEGER b) {
    SOUND_INTEGER q, r;
    sound_divmod(a, b, q, r);
    return r;
}

SOUND_INTEGER sound_fmod(SOUND_INTEGER a, SOUND_INTEGER b) {
    SOUND_INTEGER q, r;
    sound_truncating_divmod(a, b, q, r);
    return r;
}

#undef SOUND_INTEGER
#undef SOUND_WORD
