// Whether a truncating division by b that left r is one step above the flooring one.
bool needs_adjusting(T r, T b) { return r != T(0) && (r < T(0)) != (b < T(0)); }
