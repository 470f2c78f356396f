"""Forfeits and draws are counted apart from truncation, and show wherever a figure does."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.arena.agents import Careless, Illegal, NotAnAction, Raises
from tests.arena.support import recorded
from trio_env.arena import AgentFailure, crossplay, diagnose, evaluate, suites, tournament
from trio_env.cli.main import main

pytestmark = pytest.mark.usefixtures("elsewhere", "few_draws")
DRAWISH = "simple-3-top6-hand4-win3"
CARELESS = "tests.arena.agents:Careless"


def assert_agrees(result, records):
    seats = [record.info["side"] for record in records]
    endings = [record.result.ending for record in records]
    won = [seat in record.result.winners for seat, record in zip(seats, records, strict=True)]
    payoffs = [record.result.payoffs[seat] for seat, record in zip(seats, records, strict=True)]
    counts = result.truncated, result.draws, result.forfeits
    assert counts == tuple(map(endings.count, ("truncated", "draw", "forfeit")))
    assert sum(result.won_by.values()) + sum(counts) == result.games
    assert result.own_forfeits == sum(
        ending == "forfeit" and not wins for ending, wins in zip(endings, won, strict=True)
    )
    assert result.wins_by_deal.tolist() == np.reshape(won, (result.deals, -1)).sum(1).tolist()
    assert result.payoff_by_deal == pytest.approx(np.reshape(payoffs, (result.deals, -1)).mean(1))
    assert result.mean_payoff == pytest.approx(np.mean(payoffs))
    for name in ("truncated", "draws", "forfeits", "own_forfeits") if result.seatings else ():
        assert sum(getattr(row, name) for row in result.seatings) == getattr(result, name)


@pytest.mark.parametrize("answer", [34, 99, -1, None])
def test_counts_wins_and_payoffs_agree_with_the_records(answer, tmp_path):
    against, options = [Careless(answer), "memory"], {"max_turns": 9, "illegal_action": "forfeit"}
    result, records = recorded(tmp_path, Careless(answer), against, DRAWISH, 25, **options)
    assert result.truncated and result.draws and 0 < result.own_forfeits < result.forfeits
    assert_agrees(result, records)


@pytest.mark.parametrize("table", ["simple-4-teams", "nana-2", "simple-5-top8-hand4-win2"])
def test_and_so_on_other_tables(table, tmp_path):
    assert_agrees(*recorded(tmp_path, Careless, Careless, table, 10, illegal_action="forfeit"))


@pytest.mark.parametrize("agent", [Illegal, NotAnAction])
def test_only_the_option_makes_a_forfeit_and_it_resumes_a_run_that_failed(agent):
    with pytest.raises(AgentFailure):
        evaluate(agent, "memory", deals=2, out="run")
    result = evaluate(agent, "memory", deals=2, out="run", illegal_action="forfeit")
    assert (result.wins, result.own_forfeits, result.truncated, result.mean_payoff) == (0, 6, 0, -1)
    assert evaluate(agent, "memory", deals=2, out="run", resume=True) == result


def test_an_exception_is_no_forfeit():
    with pytest.raises(AgentFailure, match="lost my notes"):
        evaluate(Raises, "memory", deals=1, illegal_action="forfeit")
    with pytest.raises(ValueError, match="illegal_action must be"):
        evaluate("memory", "memory", illegal_action="lose")


@pytest.mark.parametrize(
    "line",
    [
        "eval {} --against memory forgetful",
        "tournament {} memory",
        "crossplay {0} {0} --against memory",
        "diagnose {0} --against memory --coach {0}",
        "score {} --suite short",
        "compare --group a {0} --group b {0} --against memory",
    ],
)
@pytest.mark.parametrize("ending", ["forfeited", "drawn"])
def test_on_each_line_of_a_command_that_has_an_interval(line, ending, capsys, monkeypatch):
    table = "simple-4-teams-top4-hand2-win3" if "crossplay" in line else DRAWISH
    monkeypatch.setitem(suites.SUITES, "short", suites.Suite((table,), 12))
    agent = "tests.arena.agents:Illegal" if ending == "forfeited" else "memory"
    short = "" if "score" in line else f"--deals 12 --table {table}"
    main(f"{line.format(agent)} {short} --workers 1 --illegal-action forfeit".split())
    lines = capsys.readouterr().out.splitlines()
    figures = [one for one in lines if re.search(r"\d%?( to |-)[-+]?\d", one) and "runs" not in one]
    assert figures and all(ending in one and "games truncated" not in one for one in figures)


def test_an_equal_agent_is_not_below_its_fair_share_for_the_draws(capsys):
    main(f"eval memory --against memory --table {DRAWISH} --workers 1".split())
    assert re.search(r"not clearly off the fair share of .* after draws", capsys.readouterr().out)


def test_in_every_file():
    options = {"deals": 20, "illegal_action": "forfeit"}
    result = tournament([CARELESS, "memory"], ["simple-3", DRAWISH], **options, out="ladder")
    assert [one.own_forfeits for one in result.ratings] == [0, result.forfeits]
    stored = json.loads(Path("ladder/results.json").read_text())
    assert (stored["draws"], stored["forfeits"]) == (result.draws, result.forfeits)
    for name in ("matches", "ratings", "differences"):
        rows = list(csv.DictReader(Path(f"ladder/{name}.csv").read_text().splitlines()))
        assert int(rows[-1]["draws"]) and int(rows[-1]["forfeits"]) and rows[-1]["truncated"] == "0"
    page = Path("ladder/report.html").read_text(encoding="utf-8")
    assert all("drawn" in part and "forfeited" in part for part in page.split("<h3>")[:3])
    crossplay([Illegal, "memory"], "memory", **options, out="teams")
    assert Path("teams/crossplay.svg").read_text().count(" forfeited</text>") == 5


def test_a_coach_saves_an_agent_from_forfeits_only_in_its_own_decisions():
    result = diagnose(Careless(None), "memory", coach="memory", deals=30, illegal_action="forfeit")
    alone = result.matches[0].forfeits
    helped = {part.name: part.forfeits - alone for part in result.parts}
    assert 0 < helped["first_card"] < alone
