// Rounds the float quotient toward zero.
// dtypes: float
T kernel(T a, T b) { return trunc(a / b); }
