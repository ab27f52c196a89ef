// The tree that is only a leaf, in whose place a search tries trees of its own making.
// dtypes: f32 f64 f16 integer
T kernel(T a, T b) { return a; }
