#!/usr/bin/env bash
# Installs the wheel into a new virtual environment outside the checkout, and runs its tests and the pytest example there.
# Usage: scripts/test-wheel.sh [PYTHON]     Name an interpreter that has PyTorch to run the example's tests of it too.
# PROFILE is Cargo's. The default, dev, reuses the build of `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${1:-python3}" -m venv "$scratch/venv"
MATURIN_PEP517_ARGS="--profile ${PROFILE:-dev}" "$scratch/venv/bin/pip" install --quiet --no-compile . 'pytest>=8,<10' \
    'pytest-xdist>=3,<4'

selection=(-k 'not torch')
if (($#)); then
    # The new environment sees that interpreter's packages after its own.
    packages='import sysconfig; print(sysconfig.get_path("purelib"))'
    "$1" -c "$packages" >"$("$scratch/venv/bin/python" -c "$packages")/frameworks.pth"
    selection=()
fi

cp python/tests/*.py examples/test_kernels.py "$scratch"
cd "$scratch"
venv/bin/pytest --quiet --numprocesses 2 "${selection[@]}" ./test_*.py
