#!/usr/bin/env bash
# Tests the worker on a framework that is too heavy for CI, and runs the script exported for each finding.
# Usage: scripts/test-frameworks.sh PYTHON [FRAMEWORK...]     The default frameworks are torch and torch-compile.
# DEVICE names the framework's device, and ULPFUZZ the binary.
set -euo pipefail

python=${1:?name an interpreter that has the frameworks}
shift
(($#)) || set -- torch torch-compile
ulpfuzz=${ULPFUZZ:-$(dirname "$0")/../target/release/ulpfuzz}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "test-frameworks: $*" >&2
    exit 1
}

# Prints the ids of what a run finds.
search() {
    local status=0
    "$ulpfuzz" run --no-config --backend "$framework" --python "$python" ${DEVICE:+--device "$DEVICE"} \
        --corpus "$corpus" --seed 1 --json "$@" >"$scratch/run.json" || status=$?
    ((status <= 1)) || fail "$framework could not run $*"
    "$python" -c 'import json, sys; print(*(f["id"] for f in json.load(sys.stdin)["findings"]))' <"$scratch/run.json"
}

[[ -x $ulpfuzz ]] || fail "$ulpfuzz is missing; run cargo build --release"
echo 'def kernel(a): return xp.trunc(a)' >"$scratch/planted.py"
for framework in "$@"; do
    corpus=$scratch/$framework
    found=$(search --op negative --dtype i32)
    [[ -z $found ]] || fail "$framework negates integers wrongly, which points at the worker"
    if [[ $framework != torch* ]]; then
        found=$(search --op add --dtype u64,i64)
        [[ -z $found ]] || fail "$framework adds 64-bit integers wrongly, which points at the worker"
    fi
    found=$(search --op floor --dtype f32 --kernel "$scratch/planted.py")
    grep -q truncation "$scratch/run.json" || fail "the planted fault was not found on $framework"
    ops=(--op 'floor_divide,fmod' --dtype 'f32,bf16')
    [[ $framework != torch-compile ]] || ops=(--op floor_divide --dtype f32)
    found+=" $(search "${ops[@]}")"
    for id in $found; do
        "$ulpfuzz" repro "$id" --no-config --corpus "$corpus" --out "$corpus-$id" >/dev/null
        head -n 1 "$corpus-$id/repro.py"
        status=0
        "$python" "$corpus-$id/repro.py" >"$scratch/shown" || status=$?
        cat "$scratch/shown"
        [[ $status == 1 && -s $scratch/shown ]] || fail "the script for $id on $framework does not show it"
    done
done
echo "The worker runs $*, and every exported script shows its finding."
