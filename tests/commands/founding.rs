//! The five reports that the project starts from, each rebuilt as a kernel.

use crate::support::{Project, find};

#[track_caller]
pub fn finds(op: &str, dtype: &str, kernel: &str, story: &str) {
    let line = format!("run --op {op} --dtype {dtype} --kernel k.glsl --cases 400000 --seed 1");
    find(
        &Project::new().write("k.glsl", kernel).findings(&line),
        story,
    );
}

#[test]
fn core_ai_rounding_and_folding() {
    finds(
        "ceil",
        "f32",
        "T kernel(T a) { return a; }",
        "kernel identity: ceil(0.1) = 0.1, expected 1",
    );
    let away = "T kernel(T a) { T whole = trunc(a); return whole + trunc(2.0 * (a - whole)); }";
    finds(
        "round",
        "f32",
        away,
        "kernel ties-away: round(0.5) = 1, expected 0",
    );
    let folded = "#include \"sound/f32.glsl\"\nT kernel(T a, T b) { return b == 1.0 ? a : sound_floor_divide(a, b); }";
    finds(
        "floor_divide",
        "f32",
        folded,
        "kernel wrong-value: 0.1 // 1 = 0.1, expected 0",
    );
}

#[test]
fn torch_compile_truncates_a_product_with_the_reciprocal() {
    let kernel = "T kernel(T a, T b) { precise T q = a * (1.0 / b); return trunc(q); }";
    finds(
        "trunc_divide",
        "f32",
        kernel,
        "kernel reciprocal-multiply: trunc_divide(41, 41) = 0, expected 1",
    );
}

#[test]
fn dpctl_has_a_reciprocal_one_step_low() {
    let kernel = "T kernel(T a, T b) { precise T q = a * intBitsToFloat(floatBitsToInt(1.0 / b) - 1); return floor(q); }";
    finds(
        "floor_divide",
        "f32",
        kernel,
        "kernel approximate-divide: 1 // 1 = 0, expected 1",
    );
}

#[test]
fn pytorch_rounds_each_bf16_step() {
    let kernel = "
        T bf16(T x) { uint u = floatBitsToUint(x); return uintBitsToFloat((u + 0x7fffu + (u >> 16 & 1u)) >> 16 << 16); }
        #include \"sound/f32.glsl\"
        T kernel(T a, T b) { return floor(bf16(bf16(a - sound_remainder(a, b)) / b) + 0.5); }";
    finds(
        "floor_divide",
        "bf16",
        kernel,
        "kernel narrow-intermediate: ",
    );
}

#[test]
fn cute_remainder_takes_the_dividends_sign() {
    finds(
        "remainder",
        "i32",
        "T kernel(T a, T b) { return a - a / b * b; }",
        "kernel dividend-sign: -1 % 2 = -1, expected 1",
    );
}

#[test]
fn a_rare_fault_is_found_behind_one_on_half_the_inputs() {
    let kernel = "T kernel(T a, T b) { return uint(a) % 4099u == 77u && a > 9000 && b > 0 && b < 9 ? -a : a / b; }";
    let findings = Project::new()
        .write("k.glsl", kernel)
        .findings("run --op floor_divide --dtype i32 --kernel k.glsl --cases 6000000 --seed 1");
    find(&findings, "kernel truncation: -1 // 2 = 0, expected -1");
    find(&findings, "kernel wrong-value: ");
}

#[test]
fn a_fault_with_no_hypothesis_is_not_split_among_those_that_fit_by_chance() {
    let findings = Project::new()
        .findings("run --op floor --dtype f32 --expr 'floor(a + 0.3)' --range a=-900..900 --cases 200000 --seed 1");
    let causes: Vec<_> = findings
        .iter()
        .map(|finding| finding["cause"].as_str().unwrap())
        .filter(|cause| *cause != "lost-zero-sign")
        .collect();
    assert_eq!(causes, ["off-by-one"]);
}
