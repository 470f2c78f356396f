"""The tutorial's commands run one after another as written, but for their size."""

import dataclasses
import re
import shlex
import sys

from tests.test_docs import BLOCK, ROOT, text_of
from trio_env.arena import SUITES
from trio_env.cli.main import main as trio
from trio_training.command import main as trio_train

BRIEF = "--steps 1 --set ppo.games=32 --set evaluation={deals=2,final_deals=2,final_max_turns=9}"
SMALL = {"trio-train": BRIEF, "trio score": "--workers 1", "trio": "--deals 2 --workers 1"}


def test_the_tutorial_leads_to_a_score(tmp_path, monkeypatch, capsys):
    text = text_of(ROOT / "docs" / "tutorial.md")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mynet", raising=False)
    monkeypatch.setitem(SUITES, "classic-v1", dataclasses.replace(SUITES["classic-v1"], deals=2))
    (tmp_path / "mynet.py").write_text(BLOCK.search(text)[1])
    for line in re.findall(r"^trio.*", text, re.MULTILINE):
        small = next(flags for start, flags in SMALL.items() if line.startswith(start))
        program, *words = shlex.split(f"{line} {small}")
        assert not (trio if program == "trio" else trio_train)(words), line
    assert "classic-v1" in capsys.readouterr().out
    assert (tmp_path / "ladder" / "report.html").exists()
    del sys.modules["mynet"]
