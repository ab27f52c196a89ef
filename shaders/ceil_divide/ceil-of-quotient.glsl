// Rounds the float quotient up.
// dtypes: float
// wrong, rounded-quotient: ceil_divide f32 -1 0.1
T kernel(T a, T b) { return ceil(a / b); }
