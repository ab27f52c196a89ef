#include "common/adjust.glsl"
#include "common/bits.glsl"
#include "common/rem.glsl"

// Float divmod by the algorithm that Python, NumPy and PyTorch share.
void python_divmod(T a, T b, out T q, out T r) {
    r = rem(a, b);
    T nearly_whole = (a - r) / b;
    if (needs_adjusting(r, b)) {
        r += b;
        nearly_whole -= T(1);
    }
    if (r == T(0)) r = copy_sign(T(0), b);

    q = floor(nearly_whole);
    if (nearly_whole - q > T(0.5)) q += T(1);
    if (nearly_whole == T(0)) q = copy_sign(T(0), a / b);
    if (b == T(0)) q = a / b;
}
