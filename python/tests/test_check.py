"""`ulpfuzz.check`, as the wheel installs it. scripts/test-wheel.sh runs these."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import ulpfuzz

Function = Callable[..., Any]
FEW_CASES = 20_000


@pytest.fixture(autouse=True)
def empty_folders(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("current", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "current")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def check_floor(kernel: Any, **options: Any) -> str:
    return ulpfuzz.check(kernel, **{"op": "floor", "dtype": "f32", "cases": FEW_CASES, **options})


def findings(kernel: Any, **options: Any) -> Any:
    with pytest.raises(AssertionError) as failure:
        check_floor(kernel, json=True, **options)
    return json.loads(str(failure.value))["findings"]


def assert_nothing_is_left() -> None:
    assert os.listdir() == []
    assert os.listdir(tempfile.gettempdir()) == []
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_a_closure_is_called_in_this_thread() -> None:
    callers = set()

    def floor(a: Any) -> Any:
        callers.add((os.getpid(), threading.get_ident()))
        return np.floor(a)

    assert "cases" in ulpfuzz.check(floor, op="floor", dtype=np.float32, jobs=3)
    assert callers == {(os.getpid(), threading.get_ident())}
    assert_nothing_is_left()


def test_a_wrong_result_is_an_assertion_error_with_the_shrunk_case() -> None:
    with pytest.raises(AssertionError, match=r"floor\(-0\.1\) = -0, expected -1"):
        ulpfuzz.check(np.trunc, op="floor", dtype=np.dtype("float32"))
    assert_nothing_is_left()


def test_keywords_take_python_values() -> None:
    check_floor(np.trunc, range={"a": (0.5, 1e30)}, finite=True, dtype=[np.float16, "f64"], fix=None)
    check_floor(np.trunc, range="a=1..9", fail_on=["unexplained"])
    check_floor(lambda a, b: a + 7, op="add", dtype=np.int32, fix={"b": 7})
    check_floor(lambda a: a * 2, op=None, ref="a + a", rtol=np.float32(0), atol=0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dtpye": None}, "no option `dtpye`"),
        ({"dtype": np.complex64}, "unknown dtype `complex64`"),
        ({"op": "flor"}, "flor"),
        ({"op": None}, "`op` or `ref`"),
        ({"time": -1}, "--time"),
        ({"expr": "a"}, "not both"),
        ({"python": sys.executable}, "leave out `python`"),
        ({"forms": ["strides"]}, "the form `strides`"),
        ({"backend": "no_such_package"}, "lacks no_such_package"),
        ({"dtype": ["f32", "bf16"]}, "not tested"),
    ],
)
def test_bad_input_and_untested_work_are_errors(options: dict[str, Any], words: str) -> None:
    with pytest.raises(ulpfuzz.Error, match=words):
        check_floor(np.floor, **options)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a: np.floor(a, dtype=np.float64), "returns float64 in place of an array of float32"),
        (lambda a: None, "returns NoneType"),
        (lambda a: np.floor(a)[:1], r"returns the shape \(1,\)"),
        (lambda a: np.floor(a)[0], r"returns the shape \(\)"),
        (lambda a, b: a, "missing 1 required"),
    ],
)
def test_a_function_that_cannot_be_judged_is_an_error(function: Function, words: str) -> None:
    with pytest.raises(ulpfuzz.Error, match=words):
        check_floor(function)


def test_an_exception_is_narrowed_to_its_case_and_keeps_its_traceback() -> None:
    def floor(a: Any) -> Any:
        if (a == 3).any():
            raise KeyError("three")
        return np.floor(a)

    with pytest.raises(AssertionError, match=r"floor\(3\)") as failure:
        check_floor(floor)
    assert isinstance(failure.value.__cause__, KeyError)
    assert failure.value.__cause__.__traceback__ is not None


@pytest.mark.parametrize("exit", [KeyboardInterrupt, SystemExit])
def test_an_interruption_passes_through_and_leaves_nothing(exit: type[BaseException]) -> None:
    def interrupted(a: Any) -> Any:
        raise exit

    with pytest.raises(exit):
        check_floor(interrupted)
    assert_nothing_is_left()


def test_a_hang_is_a_finding_under_a_hang_limit() -> None:
    def floor(a: Any) -> Any:
        if (a == 3).any():
            time.sleep(60)
        return np.floor(a)

    assert findings(floor, hang_limit=0.5, fix={"a": 3})[0]["cause"] == "hang"


@pytest.mark.filterwarnings("error")
def test_a_function_may_print_warn_and_work_in_place(capsys: pytest.CaptureFixture[str]) -> None:
    def divide(a: Any, b: Any) -> Any:
        print("dividing")
        a /= b
        b[:] = 0
        return a

    with np.errstate(all="raise"):
        check_floor(divide, op="divide")
        assert np.geterr()["over"] == "raise"
    assert "dividing" in capsys.readouterr().out


def test_the_folder_and_the_variables_of_the_command_change_nothing(monkeypatch: pytest.MonkeyPatch) -> None:
    Path("ulpfuzz.toml").write_text("not TOML")
    monkeypatch.setenv("ULPFUZZ_RANGE", "a=1..2")
    monkeypatch.setenv("ULPFUZZ_CORPUS", "corpus")
    assert findings(np.trunc)
    assert os.listdir() == ["ulpfuzz.toml"]


def test_a_finding_that_the_corpus_accepts_passes() -> None:
    assert findings(np.trunc, corpus=Path("known"))
    binary = Path(sys.executable).with_name("ulpfuzz")
    subprocess.run([binary, "triage", "accept", "--all", "--note", "known", "--corpus", "known"], check=True)
    check_floor(np.trunc, corpus="known")
    assert findings(lambda a: np.trunc(a), corpus="known")


def test_files_and_a_frameworks_own_functions_need_no_more_options() -> None:
    Path("mine.py").write_text("def kernel(a): return xp.trunc(a)")
    Path("mine.glsl").write_text("T kernel(T a) { return trunc(a); }")
    assert findings("mine.py")[0]["verdict"] == "unexplained"
    assert findings(Path("mine.glsl"))[0]["verdict"] == "kernel"
    ulpfuzz.check(op="floor", dtype="f32", backend="numpy", cases=FEW_CASES)
    with pytest.raises(TypeError, match="a function or a path"):
        check_floor(None, backend="numpy")


def as_if_contiguous(a: Any) -> Any:
    return np.lib.stride_tricks.as_strided(a, strides=(a.itemsize,))


def test_a_function_is_given_views_unless_it_declines_them() -> None:
    def contiguous_only(a: Any) -> Any:
        assert a.flags.c_contiguous
        return np.floor(a)

    def ignores_strides(a: Any) -> Any:
        return np.floor(as_if_contiguous(a))

    check_floor(contiguous_only)
    assert findings(contiguous_only, forms=["strided"])[0]["cause"] == "crash"
    check_floor(ignores_strides, forms=[])
    assert all("stride" in form for form in findings(ignores_strides)[0]["forms"])


def test_a_function_that_gives_every_operand_the_first_ones_stride_is_found() -> None:
    def add(a: Any, b: Any) -> Any:
        return a + np.lib.stride_tricks.as_strided(b, strides=a.strides)

    assert all("mixed-strides" in form for form in findings(add, op="add", dtype="i32")[0]["forms"])


def test_a_function_that_needs_aligned_operands_is_found() -> None:
    def floor(a: Any) -> Any:
        return np.trunc(a) if a.ctypes.data % 16 else np.floor(a)

    assert all("offset1" in form for form in findings(floor)[0]["forms"])


def test_a_write_past_the_end_of_an_operand_is_found() -> None:
    def floor(a: Any) -> Any:
        whole_vectors = np.lib.stride_tricks.as_strided(a, shape=(-(-len(a) // 4) * 4,))
        np.floor(whole_vectors, out=whole_vectors)
        whole_vectors[len(a) :] = 0
        return a

    assert "writes outside the operand a" in findings(floor)[0]["reason"]


def wrong_tail(a: Any) -> Any:
    body = len(a) // 32 * 32
    return np.concatenate([np.floor(a[:body]), (np.trunc if body else np.floor)(a[body:])])


def wrong_past(length: int) -> Function:
    return lambda a: np.concatenate([np.floor(a[:length]), np.trunc(a[length:])])


def raises_past(length: int) -> Function:
    def floor(a: Any) -> Any:
        assert len(a) <= length
        return np.floor(a)

    return floor


@pytest.mark.parametrize(
    ("function", "least"),
    [
        (wrong_tail, 33),
        (wrong_past(300), 301),
        (wrong_past(5000), 5001),
        (wrong_past(1 << 20), (1 << 20) + 1),
        (raises_past(5000), 5001),
    ],
)
def test_a_fault_that_depends_on_the_length_is_shrunk_to_the_least(function: Function, least: int) -> None:
    assert {finding["examples"][0]["n"] for finding in findings(function, cases=None)} == {least}
