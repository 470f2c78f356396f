"""Truncated games show wherever a figure does."""

import csv
import re
from pathlib import Path

import pytest

from trio_env.arena import crossplay, diagnose, evaluate, score, suites, tournament
from trio_env.cli.main import main

pytestmark = pytest.mark.usefixtures("elsewhere", "few_draws")
SHORT = {"deals": 2, "max_turns": 1}  # too short for anyone to win


@pytest.fixture(autouse=True)
def short_suite(monkeypatch):
    monkeypatch.setitem(suites.SUITES, "short", suites.Suite(("simple-3",), **SHORT))


@pytest.mark.parametrize(
    ("play", "shown"),
    [
        (lambda: evaluate("random", "random", **SHORT), "6 of 6"),
        (lambda: score("random", "short"), "18 of 18"),
        (lambda: tournament(["random", "random"], **SHORT), "12 of 12"),
        (lambda: crossplay(["random", "random"], "random", **SHORT), "8 of 8"),
        (lambda: diagnose("random", "random", coach="random", **SHORT), "42 of 42"),
    ],
)
def test_in_a_printed_result(play, shown):
    result = play()
    assert result.truncated == result.games
    assert f"{shown} games truncated" in str(result)


def test_but_not_where_there_were_none():
    assert "truncated" not in str(evaluate("memory", "memory", deals=2))


def test_for_each_order_of_the_opponents():
    result = evaluate("memory", ["random", "forgetful"], deals=20, max_turns=18)
    assert 0 < sum(row.truncated for row in result.seatings) == result.truncated < result.games
    assert all(row.wins + row.truncated <= row.games for row in result.seatings)


@pytest.mark.parametrize(
    "line",
    [
        "eval random --against random forgetful",
        "tournament random random",
        "crossplay random random --against random",
        "diagnose random --against random --coach random",
        "score random --suite short",
    ],
)
def test_on_each_line_of_a_command_that_has_an_interval(line, capsys):
    short = "" if "score" in line else "--deals 2 --max-turns 1"
    main(f"{line} {short} --workers 1".split())
    printed = capsys.readouterr().out
    lines = [one for one in printed.splitlines() if re.search(r"\d%?( to |-)[-+]?\d", one)]
    figures = [one for one in lines if "runs" not in one]  # a folder has a date
    assert figures and all("games truncated" in one for one in figures)
    assert "below the fair share" not in printed


def test_in_every_file():
    tournament(["random", "random"], **SHORT, out="ladder")
    for name in ("matches", "ratings", "differences"):
        rows = list(csv.DictReader(Path(f"ladder/{name}.csv").read_text().splitlines()))
        assert rows and all(row["truncated"] == row["games"] for row in rows)
    page = Path("ladder/report.html").read_text(encoding="utf-8")
    assert all("games truncated" in part for part in page.split("<h3>")[:4])
    crossplay(["random", "random"], "random", **SHORT, out="teams")
    assert Path("teams/crossplay.svg").read_text().count(" truncated</text>") == 6
