"""The ```py blocks of docs/toolkits.md need the toolkits, so tests/docs skips them."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "toolkits.md"


def test_the_blocks_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pytest.importorskip("supersuit")
    blocks = re.findall(r"^```py\n(.*?)^```$", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    names = {}
    for block in blocks:
        exec(block, names)
    assert names["data"]["next", "done"].any() and names["buffer"].done.any()
    assert names["step"].last() and len(names["infos"]) == 12
