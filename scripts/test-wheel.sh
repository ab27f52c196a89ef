#!/usr/bin/env bash
# Installs the wheel into a new virtual environment outside the checkout, and runs its tests and the pytest example there.
# Usage: scripts/test-wheel.sh [PYTHON]     The example's PyTorch tests run too if that interpreter has PyTorch.
# PROFILE is Cargo's. The default, dev, reuses the build of `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

selection=(-k 'not torch')
if (($#)); then
    "$1" -m venv --system-site-packages "$scratch/venv"
    if "$1" -c 'import torch' 2>/dev/null; then
        selection=()
    fi
else
    python3 -m venv "$scratch/venv"
fi
MATURIN_PEP517_ARGS="--profile ${PROFILE:-dev}" "$scratch/venv/bin/pip" install --quiet --no-compile . 'pytest>=8,<10' \
    'pytest-xdist>=3,<4'

cp python/tests/*.py examples/test_kernels.py "$scratch"
cd "$scratch"
venv/bin/pytest --quiet --numprocesses 2 "${selection[@]}" ./test_*.py
