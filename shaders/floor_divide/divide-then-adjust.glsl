// Truncates, then subtracts 1 from an inexact negative quotient.
// dtypes: integer
#include "common/adjust.glsl"

T kernel(T a, T b) {
    T q = a / b;
    return needs_adjusting(a - q * b, b) ? q - T(1) : q;
}
