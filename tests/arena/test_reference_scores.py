import runpy
import types
from pathlib import Path

import pytest

from trio_env.arena import score, to_json

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "reference_scores.py"
script = types.SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def test_the_page_shows_the_stored_scores():
    assert script.PAGE.read_text(encoding="utf-8") == script.page(script.stored())


def test_a_stored_score_is_todays_and_a_users_goes_beside_it(tmp_path, monkeypatch, capsys):
    mine = tmp_path / "mine.json"
    mine.write_text(to_json(score({"my|bot": "memory"})), encoding="utf-16")  # as PowerShell does
    monkeypatch.setattr("sys.argv", [SCRIPT.name, str(mine)])
    script.main()
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    figures = {row[0]: row[2:] for row in rows}
    assert figures[r"| my\|bot"] == figures["| memory"]
    mine.write_text("{}")
    with pytest.raises(ValueError, match="not the output of `trio score"):
        script.main()
