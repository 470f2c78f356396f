"""Runs the ```python blocks of each page in order, in one namespace, in an empty folder."""

import re
import sys
import types
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

from trio_env import STATE_LAYOUT, observation_layout

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_blocks(page, namespace):
    text = text_of(page)
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # so tracebacks point at the page
        exec(compile(lines_above + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    learn = MaskablePPO.learn  # one rollout shows that it runs
    monkeypatch.setattr(MaskablePPO, "learn", lambda model, _, **more: learn(model, 1, **more))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    run_blocks(page, vars(module))


def test_a_broken_example_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nzero = 0\n```\n\n```py\n...?\n```\n\n```python\n1 / zero\n```\n")
    with pytest.raises(ZeroDivisionError) as caught:
        run_blocks(page, {})
    assert caught.traceback[-1].lineno + 1 == 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", BLOCK.sub("", text_of(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_observations_page_shows_the_codes_layout():
    text = text_of(ROOT / "docs" / "observations.md")
    assert f"\n\n{observation_layout('belief')}\n\n" in text
    assert f"\n\n{observation_layout('odds')}\n\n" in text
    for level in ("table", "recall", "belief", "odds"):
        assert f"| `{level}` | {observation_layout(level).size:,} |" in text
    assert f"{STATE_LAYOUT.size:,} floats" in text
