// Abramowitz and Stegun's formula 7.1.26, whose error of 1.5e-7 is absolute, not relative.
T polynomial_erf(T a) {
    T t = T(1) / (T(1) + T(0.3275911) * abs(a));
    T series = T(1.061405429);
    series = series * t - T(1.453152027);
    series = series * t + T(1.421413741);
    series = series * t - T(0.284496736);
    series = series * t + T(0.254829592);
    return sign(a) * (T(1) - series * t * exp(-a * a));
}
