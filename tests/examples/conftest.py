import dataclasses
import runpy
import sys
from pathlib import Path

import pytest

from trio_env.arena import SUITES

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Runs an example as `python` would, but in this process, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setitem(SUITES, "classic-v1", dataclasses.replace(SUITES["classic-v1"], deals=5))

    def run(name, options):
        monkeypatch.setattr(sys, "argv", [name, *options.split()])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def spy(monkeypatch):
    """Returns a list that gets `note(*arguments)` before each call of the real method."""

    def install(owner, name, note):
        notes, real = [], getattr(owner, name)

        def noting(*arguments, **keywords):
            notes.append(note(*arguments, **keywords))
            return real(*arguments, **keywords)

        monkeypatch.setattr(owner, name, noting)
        return notes

    return install
