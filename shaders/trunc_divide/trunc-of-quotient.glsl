// Rounds the float quotient toward zero.
// dtypes: float
// wrong, rounded-quotient: trunc_divide f32 1 0.1
T kernel(T a, T b) { return trunc(a / b); }
