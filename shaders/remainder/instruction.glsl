// Takes the remainder with OpFMod, OpSMod or OpUMod.
// dtypes: float integer
// vec4
T kernel(T a, T b) {
#ifdef DTYPE_FLOAT
    return mod(a, b);
#else
    return a % b;
#endif
}
