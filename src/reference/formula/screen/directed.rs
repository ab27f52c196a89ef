//! `f64` arithmetic rounded down or up, without branches. An exact result stays exact.
//!
//! Each operation rounds to nearest, finds which side of the truth that fell on, and steps back if
//! it must. An infinite argument stands for a number past the range, and needs no step.

#[inline(always)]
fn step_down_if(too_high: bool, value: f64) -> f64 {
    let bits = value.to_bits() as i64;
    let step = if too_high { bits >> 63 | 1 } else { 0 };
    f64::from_bits(bits.wrapping_sub(step) as u64)
}

/// A residual that underflows keeps its sign, and an exact zero is +0.
#[inline(always)]
fn is_negative(residual: f64) -> bool {
    residual.is_sign_negative() & !residual.is_nan()
}

/// Taking the larger term from the sum is exact. Taking the other can only hide an error.
#[inline(always)]
pub fn add_down(x: f64, y: f64) -> f64 {
    let sum = x + y;
    step_down_if((sum - x > y) | (sum - y > x), sum)
}

#[inline(always)]
pub fn add_up(x: f64, y: f64) -> f64 {
    -add_down(-x, -y)
}

#[inline(always)]
pub fn multiply_down(x: f64, y: f64) -> f64 {
    let product = x * y;
    let rounded = step_down_if(is_negative(x.mul_add(y, -product)), product);
    // Zero times a number past the range is zero.
    if product.is_nan() { 0.0 } else { rounded }
}

/// The divisor must be positive.
#[inline(always)]
pub fn divide_down(x: f64, y: f64) -> f64 {
    let quotient = x / y;
    step_down_if(is_negative((-quotient).mul_add(y, x)), quotient)
}

#[inline(always)]
pub fn divide_up(x: f64, y: f64) -> f64 {
    -divide_down(-x, y)
}

#[inline(always)]
pub fn sqrt_down(x: f64) -> f64 {
    let root = x.abs().sqrt();
    step_down_if(is_negative((-root).mul_add(root, x.abs())), root)
}

#[inline(always)]
pub fn sqrt_up(x: f64) -> f64 {
    let root = x.abs().sqrt();
    -step_down_if(is_negative(root.mul_add(root, -x.abs())), -root)
}

/// One instruction, unlike `f64::min`. It gives `y` if either is NaN.
#[inline(always)]
pub fn lesser(x: f64, y: f64) -> f64 {
    if x < y { x } else { y }
}

/// As [`lesser`].
#[inline(always)]
pub fn greater(x: f64, y: f64) -> f64 {
    if x > y { x } else { y }
}
