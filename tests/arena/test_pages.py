"""The commands on the arena's pages run as written, but for their size."""

import dataclasses
import re
import shlex
from pathlib import Path

import pytest

from trio_env.arena import SUITES
from trio_env.cli.main import main

DOCS = Path(__file__).parents[2] / "docs"
COMMAND = re.compile(r"(?:^|`)trio ((?:eval|tournament|score|crossplay|diagnose) [^`#\n]+)", re.M)
PLACEHOLDER = re.compile(r"\b[A-Z]+\b|^\w+ --")


@pytest.mark.usefixtures("elsewhere", "few_draws")
@pytest.mark.parametrize("page", ["arena", "diagnosis", "baselines", "champion"])
def test_each_command_runs_in_an_empty_folder(page, monkeypatch):
    for name, suite in SUITES.items():
        small = dataclasses.replace(suite, tables=suite.tables[-1:], deals=1, max_turns=2)
        monkeypatch.setitem(SUITES, name, small)
    lines = COMMAND.findall((DOCS / f"{page}.md").read_text(encoding="utf-8"))
    commands = [shlex.split(line) for line in lines if not PLACEHOLDER.search(line)]
    assert commands
    for words in commands:
        small = [] if words[0] == "score" else ["--deals", "1", "--max-turns", "2"]
        local = words[: words.index("--scheduler")] if "--scheduler" in words else words
        assert main([*local, *small, "--workers", "1"]) == 0
