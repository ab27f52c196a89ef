// Subtracts the divisor times the float quotient rounded to even.
// dtypes: float
T kernel(T a, T b) { return a - b * roundEven(a / b); }
