// Subtracts the divisor times the float quotient rounded to even.
// dtypes: float
// wrong, lost-zero-sign: ieee_remainder f32 -1 1
// wrong, overflow: ieee_remainder f32 681 2e-36
// wrong, rounded-quotient: ieee_remainder f32 2 0.3
T kernel(T a, T b) { return a - b * roundEven(a / b); }
