// Takes the high word from OpSMulExtended or OpUMulExtended.
// dtypes: i32 u32
// vec4
T kernel(T a, T b) {
    T high, low;
#ifdef DTYPE_SIGNED
    imulExtended(a, b, high, low);
#else
    umulExtended(a, b, high, low);
#endif
    return high;
}
