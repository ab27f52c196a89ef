// The simplest program, in whose place a search tries generated ones.
// dtypes: f32 f64 f16 integer
T kernel(T a, T b) { return a; }
