"""Runs the ulpfuzz binary that was installed with this package."""

from __future__ import annotations

import importlib.metadata
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from ._caller import Caller


def find() -> Path:
    """PATH is no guide: an environment need not be activated, and may have another version before it."""
    files = importlib.metadata.files("ulpfuzz") or []
    places = [Path(str(file.locate())) for file in files if file.name == "ulpfuzz"]
    # `pip install --target` moves it, and does not record that.
    places.append(Path(__file__).parents[1] / "bin" / "ulpfuzz")
    for place in places:
        if place.is_file():
            return place
    raise FileNotFoundError(f"the ulpfuzz binary is not at {places[0]}; install the package again")


def run(arguments: object, caller: Caller | None) -> subprocess.CompletedProcess[str]:
    """Lets `caller` answer the binary's requests until it ends. Whatever happens, no process or file stays."""
    __tracebackhide__ = True
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryDirectory(prefix="ulpfuzz-", ignore_cleanup_errors=True) as name:
        # Tests may have set a default timeout, under which the socket would not block.
        ours.setblocking(True)
        theirs.setblocking(True)
        folder = Path(name)
        (folder / "arguments").write_text(json.dumps(arguments))
        command = [str(find()), "python-check", str(folder / "arguments")]
        # Nothing could read a pipe while the function runs.
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            environment = {**os.environ, "TMPDIR": name}
            process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=stdout, stderr=stderr, env=environment)
        try:
            theirs.close()
            if caller:
                caller.serve(ours.fileno())
            process.wait()
        finally:
            process.kill()
            process.wait()
        report = (folder / "stdout").read_text("utf-8")
        messages = (folder / "stderr").read_text("utf-8", errors="replace")
    return subprocess.CompletedProcess(command, process.returncode, report, messages)
