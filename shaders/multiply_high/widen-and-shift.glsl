// Multiplies in 32 bits and shifts the high half down.
// dtypes: i8 i16 u8 u16
T kernel(T a, T b) { return T((int(a) * int(b)) >> DTYPE_BITS); }
