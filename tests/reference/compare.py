"""Compares `ulpfuzz oracle` with the Python reference, bit for bit, on every op and dtype that it lists."""

import argparse
import json
import subprocess
import sys
from random import Random

import inputs
import numpy as np
from dtypes import DTYPES
from meaning import meaning


def compare(program: str, op: str, dtype: str, seed: int, count: int) -> tuple[int, list[str]]:
    """The number of cases compared, and a line for each that differs."""
    try:
        reference = meaning(op, DTYPES[dtype])
    except KeyError:
        return 0, [f"{op} {dtype} has no reference"]
    cases = {}
    for case in inputs.cases(Random(f"{seed} {op} {dtype}"), reference.inputs, count):
        values = [kind.decode(bits) for kind, bits in zip(reference.inputs, case, strict=True)]
        if reference.admits(*values):
            cases[" ".join(map(hex, case))] = values
    command = [program, "oracle", op, dtype, "--bits"]
    answers = subprocess.check_output(command, input="\n".join(cases), text=True).splitlines()
    differences = [] if cases else [f"{op} {dtype} has no case"]
    for (line, values), answer in zip(cases.items(), answers, strict=True):
        results = reference.function(*values)
        results = results if isinstance(results, tuple) else (results,)
        for kind, result, word in zip(reference.outputs, results, answer.split(), strict=True):
            wanted, got = kind.encode(result), int(word, 16)
            # Decoding and encoding again makes all NaNs alike.
            if wanted != got and wanted != kind.encode(kind.decode(got)):
                differences.append(f"{op} {dtype} {line} {values}: the oracle gives {word}, the reference {wanted:#x}")
    return len(cases), differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the ulpfuzz binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=1000, help="drawn cases for each op and dtype")
    options = parser.parse_args()
    np.seterr(all="ignore")
    ops = json.loads(subprocess.check_output([options.program, "list", "--json"]))["ops"]
    signatures = [(row["op"], dtype) for row in ops for dtype in row["dtypes"]]
    total = failures = 0
    for op, dtype in signatures:
        count, differences = compare(options.program, op, dtype, options.seed, options.cases)
        total += count
        failures += len(differences)
        for difference in differences[:3]:
            print(difference)
    print(f"{total} cases of {len(ops)} ops in {len(signatures)} signatures: {failures} differ")
    return 1 if failures or not total else 0


if __name__ == "__main__":
    sys.exit(main())
