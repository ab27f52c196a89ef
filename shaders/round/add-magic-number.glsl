// Adds and subtracts 2^23, so that the addition does the rounding.
// dtypes: f32
#include "common/bits.glsl"

T kernel(T a) {
    const T magic = T(8388608);
    return abs(a) < magic ? copy_sign((abs(a) + magic) - magic, a) : a;
}
