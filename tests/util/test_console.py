import os
import warnings
from pathlib import Path

import numba
import pytest

from trio_env._util.console import plain_errors, saying_when_compiling, shell_command


def test_the_traceback_can_be_asked_for(monkeypatch):
    monkeypatch.setenv("TRIO_TRACEBACK", "1")
    with pytest.raises(ValueError, match="shown"), plain_errors("trio"):
        raise ValueError("shown")


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda x: 2 * x)
    for announcements in (1, 0):
        with saying_when_compiling():
            double(1), double(1.5)
        assert capsys.readouterr().err.count("Compiling") == announcements


@pytest.mark.filterwarnings("always")
def test_warnings_and_a_lack_of_memory_get_plain_lines(capsys):
    with pytest.raises(SystemExit, match="1"), plain_errors("trio"):
        for _ in range(2):
            warnings.warn("mind\nthe gap", stacklevel=1)
        raise MemoryError
    warning, error = capsys.readouterr().err.splitlines()
    assert warning == "trio: warning: mind the gap"
    assert error.startswith("trio: error: out of memory")


def test_a_path_that_begins_with_a_dash_is_not_printed_as_a_flag():
    assert shell_command(["trio", "--out", Path("./-a"), Path("b")]) == f"trio --out .{os.sep}-a b"
