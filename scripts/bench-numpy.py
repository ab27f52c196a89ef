#!/usr/bin/env python3
"""Compares the rate at which ulpfuzz checks NumPy, on one thread, with NumPy's own on the same inputs.

Usage: scripts/bench-numpy.py ULPFUZZ [OP:DTYPE...]
"""

import json
import pathlib
import subprocess
import sys
import tempfile
import time

import numpy as np

SECONDS = 5
# Keeps some of the full batches that the generators make.
RECORDER = """
import numpy as np
batches = []
def kernel(*operands):
    if len(operands[0]) == 1 << 18 and len(batches) < 32:
        batches.append(np.stack(operands))
        np.save('batches.npy', batches)
    return np.{op}(*operands)
"""


def measure(ulpfuzz: pathlib.Path, op: str, dtype: str, folder: pathlib.Path) -> None:
    def run(*options: str) -> float:
        work = ["--backend", "numpy", "--python", sys.executable, "--op", op, "--dtype", dtype]
        command = [str(ulpfuzz), "run", *work, "--jobs", "1", "--seed", "1", "--json", *options]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
        summary = json.loads(done.stdout)
        return float(summary["cases"] / summary["seconds"])

    (folder / "recorder.py").write_text(RECORDER.format(op=op))
    run("--kernel", "recorder.py")
    batches, function = np.load(folder / "batches.npy"), getattr(np, op)
    start, cases = time.perf_counter(), 0
    with np.errstate(all="ignore"):
        while time.perf_counter() - start < SECONDS:
            cases += sum(len(batch[0]) for batch in batches if function(*batch) is not None)
    own, checked = cases / (time.perf_counter() - start), run("--time", str(SECONDS))
    rates = f"NumPy {own / 1e6:.1f} M/s, checked {checked / 1e6:.1f} M/s"
    print(f"{op} {dtype}: {rates}, ratio {checked / own:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for choice in sys.argv[2:] or ["floor_divide:f32", "remainder:f32", "floor_divide:i32", "floor:f32"]:
        with tempfile.TemporaryDirectory() as scratch:
            op, _, dtype = choice.partition(":")
            measure(pathlib.Path(sys.argv[1]).resolve(), op, dtype, pathlib.Path(scratch))
