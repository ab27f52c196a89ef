"""What the wheel holds besides code."""

import importlib.metadata
import importlib.resources


def test_it_has_the_notices_that_its_libraries_require() -> None:
    files = {file.name: file for file in importlib.metadata.files("ulpfuzz") or []}
    assert "Linking with your own versions" in files["NOTICE.md"].read_text("utf-8")
    licences = files["THIRD-PARTY.txt"].read_text("utf-8")
    for words in ("GNU LESSER GENERAL PUBLIC LICENSE", "GNU GENERAL PUBLIC LICENSE", "/mpfr-", "glslang/LICENSE.txt"):
        assert words in licences


def test_it_is_marked_as_typed() -> None:
    assert importlib.resources.files("ulpfuzz").joinpath("py.typed").is_file()
