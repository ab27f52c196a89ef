"""maturin's build back end, which first collects the licences of the libraries that are linked into the binary.

The texts come from the crates that Cargo.lock names, so they cannot go stale. Before `maturin build`, run this file.
"""

from __future__ import annotations

import importlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LICENCES = ROOT / "python" / "licenses" / "THIRD-PARTY.txt"
LICENCE_FILE = re.compile(r"(licen[sc]e|copying|copyright|notice)", re.IGNORECASE)
RULE = "=" * 79

Package = dict[str, Any]


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def linked_packages() -> list[Package]:
    """What only runs in the build, or in tests, is not in the binary."""
    host = output_of("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(output_of("cargo", "metadata", "--format-version=1", "--filter-platform", host))
    tree = output_of("cargo", "tree", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = [each for each in metadata["packages"] if (each["name"], "v" + each["version"]) in linked]
    return [package for package in packages if package["id"] not in metadata["workspace_members"]]


def licence_files(folder: Path) -> list[Path]:
    """Those in subfolders too, where a crate keeps a C library's source."""
    files = [path for path in folder.rglob("*") if LICENCE_FILE.match(path.name) and path.is_file()]
    return sorted(path for path in files if path.suffix not in (".rs", ".html", ".cfg", ".py"))


def write_licences() -> None:
    lines = ["The libraries in the ulpfuzz binary, and then their licences. NOTICE.md says more.", ""]
    files_with_text = defaultdict(list)
    for package in linked_packages():
        lines.append(f"{package['name']} {package['version']}: {package['license']}; {package['repository']}")
        folder = Path(package["manifest_path"]).parent
        for path in licence_files(folder):
            text = path.read_text("utf-8", errors="replace").strip()
            files_with_text[text].append(f"{package['name']}/{path.relative_to(folder)}")
    for text, files in files_with_text.items():
        lines += ["", RULE, *files, RULE, "", text]
    LICENCES.write_text("\n".join(lines) + "\n", "utf-8")


def __getattr__(hook: str) -> Any:
    """A front end looks up each hook just before it calls it."""
    function = getattr(importlib.import_module("maturin"), hook)
    if hook.startswith(("build_", "prepare_metadata_")):
        write_licences()
    return function


if __name__ == "__main__":
    write_licences()
