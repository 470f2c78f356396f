import json
from xml.etree import ElementTree

import pytest

from tests.arena.support import SAMPLES, assert_fits
from trio_env.arena import crossplay, evaluate, suites, to_json
from trio_env.cli.main import main

SAMPLE = SAMPLES / "crossplay-v1.json"
NAME = "<a & b>\x01, a long name"


def test_each_cell_is_what_evaluate_gives_and_is_in_the_picture(tmp_path):
    agents = {"memory": "memory", "bayes": "bayes", NAME: "forgetful@1"}
    result = crossplay(agents, "forgetful", deals=30, out=tmp_path)
    run = {"against": "forgetful", "settings": "simple-4-teams", "deals": 30}
    assert result.match("bayes", "memory") == evaluate("memory", **run, partner="bayes")
    assert result.match("bayes", "bayes") == evaluate("bayes", **run)
    for row in result.with_others:
        rates = [result.win_rates[other][row.agent] for other in agents if other != row.agent]
        assert row.ci95[0] < row.win_rate == pytest.approx(sum(rates) / 2)
    assert result.with_others[-1].agent == NAME
    texts = list(ElementTree.parse(tmp_path / "crossplay.svg").getroot().itertext())
    cells = [f"{result.win_rates['bayes'][partner]:.1%}" for partner in agents]
    assert [text for text in texts if text.endswith("%")][4:7] == cells
    assert any("<a & b>, a long name" in text for text in texts)
    assert (tmp_path / "crossplay.json").read_text().strip() == to_json(result)
    assert_fits(json.loads(SAMPLE.read_text()), json.loads(to_json(result)))


def test_the_command_plays_in_teams_unasked(elsewhere, capsys):
    main(
        ["crossplay", "memory", "me=forgetful", "--players", "6", "--deals", "1", "--workers", "1"]
    )
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("against bayes on simple-6-teams", "with me"))
    assert len(list(elsewhere.glob("runs/*/crossplay.svg"))) == 1


def test_cross_play_needs_teams():
    with pytest.raises(ValueError, match="a table with teams"):
        crossplay(["memory", "bayes"], settings="simple-4")


def test_a_suite_with_partners_scores_the_agent_with_each(monkeypatch, capsys):
    tables, partners = ("simple-4-teams", "spicy-6-teams"), ("forgetful", "memory")
    monkeypatch.setitem(
        suites.SUITES, "tiny", suites.Suite(tables, 4, ("memory",), partners=partners)
    )
    result = suites.score("memory", "tiny")
    assert [match.partner for match in result.matches] == [*partners, *partners]
    assert result.score == pytest.approx(sum(m.win_rate / m.fair_share for m in result.matches) / 4)
    stored = json.loads(SAMPLE.with_name("score-v1.json").read_text())
    assert_fits(stored, json.loads(to_json(result)))
    main(["score", "memory", "--suite", "tiny", "--workers", "1"])
    assert "with forgetful" in capsys.readouterr().out
