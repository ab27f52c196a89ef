// Rounds the float quotient up.
// dtypes: float
T kernel(T a, T b) { return ceil(a / b); }
