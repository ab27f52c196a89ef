// Rounds the float quotient down.
// dtypes: float
T kernel(T a, T b) { return floor(a / b); }
