"""Runs the shell commands of each page in order, in an empty folder, as written but for their size.

tests/examples runs the toolkits' page, and `.ci/run` itself the installs and `make`.
"""

import dataclasses
import importlib
import io
import re
import runpy
import shlex
import shutil
import sys

import pytest
import uvicorn
from sb3_contrib import MaskablePPO

from tests.docs.test_examples import BLOCK, PAGES, ROOT, text_of
from tests.support.recorded import SAMPLE
from trio_env.arena import SUITES
from trio_env.arena.statistics import ratings
from trio_env.toolkits.sb3 import TrioVecEnv

COMMAND = re.compile(r"(?:^|`)((?:trio(?:-\w+)?|python benchmarks/\S+\.py)\b[^`#\n]*)", re.M)
AGENTS = ROOT / "docs" / "agents.md"
PLACEHOLDER = re.compile(r"\b[A-Z]+\b")
PROGRAMS = {
    "trio": "trio_env.cli.main",
    "trio-train": "trio_training.command",
    "trio-exploit": "trio_training.exploit",
    "trio-sweep": "trio_training.sweep",
    "trio-fit": "trio_training.fitting.command",
}
BRIEF_RUN = "--steps 1 " + " ".join(
    f"--set {setting}"
    for setting in (
        *("workers=1", "ppo.games=16", "ppo.rollout_steps=4", "ppo.batch_size=32"),
        *("evaluation.deals=1", "evaluation.final_deals=1"),
    )
)
FEW_TURNS = " --set max_turns=3 --set evaluation.final_max_turns=3"
# By how a command starts: what makes it small. None leaves it out.
SMALL = {
    "trio-train": BRIEF_RUN + FEW_TURNS,
    "trio-exploit": BRIEF_RUN + " --max-turns 3",
    "trio-sweep": BRIEF_RUN + FEW_TURNS + " --seeds 0 --workers 1",
    "trio-fit": "--games 2 --epochs 1",
    "trio score": "--workers 1",
    "trio selfplay": "--games 1",
    "trio prompts": "--positions 2",
    "trio probe": "--positions 9",
    "trio bench": "--games 8 --seconds 0.01",
    "trio soak": "--moves 100",
    "trio play": "--pace 0 --seed 0",
    "trio replay": "",
    "trio": "--deals 1 --max-turns 3 --workers 1",
    "python benchmarks/champion.py": "--deals 5 --workers 1",
    "python benchmarks/belief_quality.py": "--games 1",
    "python benchmarks/reading_quality.py": "--games 7 --every 30",
    "python benchmarks/win_probability.py": "--games 8",
    "python benchmarks/": None,  # they time things, or need other packages
}


def commands_of(page):
    """In a sentence, a command with nothing to work on is only a name."""
    text = BLOCK.sub("", re.sub(r"^```text\n.*?^```$", "", text_of(page), flags=re.S | re.M))
    for found in COMMAND.finditer(text):
        line, is_inline = found[1].strip(), found[0].startswith("`")
        words = shlex.split(line)
        operands = words[1 + (words[0] == "trio") :]
        is_a_name = is_inline and (not operands or operands[0].startswith("--"))
        if words[0] in (*PROGRAMS, "python") and not is_a_name and not PLACEHOLDER.search(line):
            yield line


def small(line):
    flags = next(flags for start, flags in SMALL.items() if line.startswith(start))
    line = re.sub(r" --scheduler \S+", "", line).replace("device=cuda", "device=auto")
    line += " --port 0 --no-browser" * ("--web" in line)
    return None if flags is None else shlex.split(f"{line} {flags}")


def lay_out_what_the_reader_has(page, folder):
    text = text_of(page)
    if "mynet.py" in text:
        network = next(block for block in BLOCK.findall(text) if "def make(size)" in block)
        (folder / "mynet.py").write_text(network)
    if " mine:" in text:
        agent = re.search(r"^class LowestFirst.*?(?=^```)", text_of(AGENTS), re.S | re.M)[0]
        (folder / "mine.py").write_text(f"{agent}\nmake_agent = LowestFirst\n")
    if "my.toml" in text:
        (folder / "my.toml").write_text(re.search(r"```toml\n(.*?)```", text, re.S)[1], "utf-8")
    if "model.zip" in text:
        MaskablePPO("MlpPolicy", TrioVecEnv(2), device="cpu").save(folder / "model.zip")
    for name in ("games.jsonl", "mine.jsonl", "tests/samples/records-v1.jsonl"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLE, folder / name)
    (folder / "docs" / "images").mkdir(parents=True)


def run(words, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("quit\n"))
    if words[0] == "python":
        monkeypatch.setattr("sys.argv", words[1:])
        runpy.run_path(str(ROOT / words[1]), run_name="__main__")
    else:
        assert not importlib.import_module(PROGRAMS[words[0]]).main(words[1:]), words


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(commands_of(page)) and page.stem != "toolkits"],
    ids=lambda page: page.name,
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    for name, suite in SUITES.items():
        brief = dataclasses.replace(suite, tables=suite.tables[-1:], deals=1, max_turns=2)
        monkeypatch.setitem(SUITES, name, brief)
    monkeypatch.setattr(ratings, "_DRAWS", 20)
    monkeypatch.setattr(uvicorn.Server, "run", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    lay_out_what_the_reader_has(page, tmp_path)
    try:
        for words in filter(None, map(small, dict.fromkeys(commands_of(page)))):
            run(words, monkeypatch)
    finally:
        for name in ("mynet", "mine"):
            sys.modules.pop(name, None)
