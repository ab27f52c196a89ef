// Takes OpFRem's remainder, then adds the divisor if their signs differ.
// dtypes: f32
// wrong, lost-zero-sign: remainder f32 -1 1
#include "common/adjust.glsl"
#include "common/rem.glsl"

T kernel(T a, T b) {
    T r = rem(a, b);
    return needs_adjusting(r, b) ? r + b : r;
}
