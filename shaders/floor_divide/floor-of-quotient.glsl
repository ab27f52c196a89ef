// Rounds the float quotient down.
// dtypes: float
// wrong, rounded-quotient: floor_divide f32 1 0.1
T kernel(T a, T b) { return floor(a / b); }
