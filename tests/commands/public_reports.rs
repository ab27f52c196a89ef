//! Faults from other projects' bug trackers, each rebuilt as a kernel from its description.

use crate::founding::finds;

/// taichi-dev/taichi issue 969
#[test]
fn floor_division_that_tests_the_sign_of_an_overflowing_product() {
    let kernel = "T kernel(T a, T b) { T q = a / b; return a * b < 0 && q * b != a ? q - 1 : q; }";
    finds("floor_divide", "i32", kernel, "kernel off-by-one");
}

/// AcademySoftwareFoundation/OpenShadingLanguage issue 1384
#[test]
fn fmod_with_the_divisors_sign() {
    let kernel =
        "#include \"sound/f32.glsl\"\nT kernel(T a, T b) { return sound_remainder(a, b); }";
    finds(
        "fmod",
        "f32",
        kernel,
        "kernel divisor-sign: fmod(-1, 2) = 1, expected -1",
    );
}

/// gpujs/gpu.js pull request 723
#[test]
fn division_that_takes_whole_operands_through_int() {
    let kernel = "T kernel(T a, T b) {
        bool whole = floor(a) == a && floor(b) == b && b > 0.0 && a > 0.0 && mod(a, b) == 0.0;
        return whole ? float(int(min(a, 2147483520.0)) / int(min(b, 2147483520.0))) : a / b; }";
    finds(
        "divide",
        "f32",
        kernel,
        "kernel wrong-value: 3000000000 / 1 = 2147483520",
    );
}

/// citra-emu/citra pull request 2259
#[test]
fn floor_in_the_current_rounding_mode() {
    finds(
        "floor",
        "f32",
        "T kernel(T a) { return roundEven(a); }",
        "kernel rounds-to-nearest: floor(-0.1) = -0, expected -1",
    );
}

/// iree-org/iree issue 9044
#[test]
fn pow_of_a_negative_base() {
    finds(
        "pow",
        "f32",
        "T kernel(T a, T b) { return pow(a, b); }",
        "undefined undefined-value: pow(-1, 1) = nan, expected -1",
    );
}

/// pytorch/executorch issue 22323
#[test]
fn gelu_whose_tanh_overflows() {
    let kernel = "T kernel(T a) { T y = 0.7978846 * (a + 0.044715 * a * a * a);
        precise T t = (exp(y) - exp(-y)) / (exp(y) + exp(-y)); return 0.5 * a * (1.0 + t); }";
    finds(
        "gelu_tanh",
        "f32",
        kernel,
        "kernel nan-result: gelu_tanh(13) = nan",
    );
}

/// intel/intel-xpu-backend-for-triton issue 7771
#[test]
fn fp8_nan_decoded_as_a_number() {
    let kernel = "float kernel(uint a) { uint size = a & 127u;
        float value = size < 8u ? float(size) / 512.0 : uintBitsToFloat((size << 20) + (120u << 23));
        return uintBitsToFloat(floatBitsToUint(value) | a >> 7 << 31); }";
    finds(
        "to_bf16",
        "e4m3",
        kernel,
        "kernel special-value: to_bf16(nan) = 480, expected nan",
    );
}

/// ROCm/rocm-systems pull request 6877
#[test]
fn bf16_by_truncation() {
    let kernel =
        "float kernel(float a) { return uintBitsToFloat(floatBitsToUint(a) >> 16 << 16); }";
    finds(
        "to_bf16",
        "f32",
        kernel,
        "kernel truncation: to_bf16(259) = 258, expected 260",
    );
}

/// triton-lang/triton pull request 11753, on its software path
#[test]
fn e5m2_ties_away() {
    let kernel = "uint kernel(T a) { uint bits = packFloat2x16(f16vec2(a, 0)); return isnan(a) ? 0x7fu : (bits + 0x80u) >> 8; }";
    finds(
        "to_e5m2",
        "f16",
        kernel,
        "kernel ties-away: to_e5m2(9) = 10, expected 8",
    );
}

/// triton-lang/triton pull request 11753, on Ada
#[test]
fn e4m3_through_f16() {
    let kernel = "#include \"common/fp8.glsl\"\nuint kernel(T a) { precise float16_t narrow = float16_t(a); return encode_result(unpackHalf2x16(packFloat2x16(f16vec2(narrow))).x); }";
    finds("to_e4m3", "f32", kernel, "kernel double-rounding");
}
