#!/usr/bin/env bash
# Installs what is missing and runs every test: Rust's, the Python reference, the wheel's, and a real fuzz run on a
# planted fault.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
    echo "test: $*" >&2
    exit 1
}

install_tools() {
    local packages=(vulkan-validationlayers glslang-tools libvulkan-dev python3-venv)
    # Debian's Chromium brings SwiftShader, a second Vulkan driver. Ubuntu has no such packages, only a snap.
    if grep -qs '^ID=debian' /etc/os-release; then
        packages+=(chromium chromium-common)
    fi
    scripts/setup.sh "${packages[@]}"
    [[ -x .ulpfuzz/venv/bin/pip ]] || python3 -m venv .ulpfuzz/venv
    export PATH="$PWD/.ulpfuzz/venv/bin:$PATH"
    python3 -c 'import mpmath, numpy' 2>/dev/null || pip install --quiet 'mpmath>=1.3,<2' 'numpy>=2,<3'
}

# Fuzzes with a corpus of its own, and succeeds only if the target crashes and has stored the fault.
expect_finding() {
    local run=$scratch/$1
    shift
    if ULPFUZZ_OP=floor_divide ULPFUZZ_DTYPE=i32 ULPFUZZ_KERNEL=$scratch/truncates.glsl ULPFUZZ_CORPUS=$run \
        ULPFUZZ_KEEP_GOING=0 cargo fuzz run divmod "$@" >"$run.log" 2>&1; then
        cat "$run.log"
        fail "cargo fuzz run divmod $* did not crash on the planted fault"
    fi
    if ! grep -qs truncates "$run/floor_divide.toml"; then
        cat "$run.log"
        fail "cargo fuzz run divmod $* failed without storing the planted fault"
    fi
}

fuzz_a_planted_fault() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    mkdir "$scratch/inputs"
    echo 'T kernel(T a, T b) { return a / b; }' >"$scratch/truncates.glsl"
    cargo fuzz build divmod
    expect_finding search "$scratch/inputs" -- -seed=1 -max_total_time=60 -exact_artifact_path="$scratch/artifact"
    [[ -f $scratch/artifact ]] || fail "libFuzzer saved no artifact"
    expect_finding rerun "$scratch/artifact"
    echo "cargo fuzz found the planted fault, and its artifact finds it again"
}

install_tools
cargo test --locked
python3 tests/reference/compare.py "${CARGO_TARGET_DIR:-target}/debug/ulpfuzz"
scripts/test-wheel.sh
fuzz_a_planted_fault
