import csv
import json
import re

import pytest

from tests.arena.agents import Stubborn
from tests.arena.support import SAMPLES, assert_fits
from trio_env import Settings, make_agent
from trio_env.arena import evaluate, to_json, tournament, write_results

SAMPLE = SAMPLES / "results-v1.json"
pytestmark = pytest.mark.usefixtures("few_draws")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("résultats")


@pytest.fixture(scope="module")
def standings(folder, few_draws):
    agents = ["forgetful@0.3", "random", "memory"]
    return tournament(agents, ["simple-3", "spicy-4-teams"], deals=120, seed=3, out=folder)


def test_a_cell_of_the_matrix_is_what_evaluate_gives(standings):
    table = standings.tables[1]
    alone = evaluate("memory", "forgetful@0.3", "spicy-4-teams", deals=120, seed=3)
    assert table.match("memory", "forgetful@0.3") == alone
    assert table.win_rates["memory"]["forgetful@0.3"] == alone.win_rate


def test_the_ladder_is_found_and_the_totals_add_up(standings):
    assert standings.agents == ["memory", "forgetful@0.3", "random"]
    assert [row.better for row in standings.differences] == ["memory", "memory", "forgetful@0.3"]
    assert standings.games == 6 * 120 * (3 + 2)
    for table in standings.tables:
        assert sum(table.won_by.values()) + table.truncated == table.games
        assert sum(table.games_by_turns.values()) == table.games
        for row in table.differences:
            lead = table.win_rates[row.agent][row.other] - table.win_rates[row.other][row.agent]
            assert row.ci95[0] <= row.difference == pytest.approx(lead)
    leads = [table.differences[0].difference for table in standings.tables]
    assert standings.differences[0].difference == pytest.approx(sum(leads) / 2)


def test_twins_are_named_apart_and_neither_is_better():
    twins = tournament(["memory", "memory"], deals=50)
    assert sorted(twins.agents) == ["memory", "memory (2)"]
    assert twins.differences[0].better is None


def test_the_files_hold_the_results(standings, folder):
    assert (folder / "results.json").read_text().strip() == to_json(standings)
    matches, ratings, differences = (
        list(csv.DictReader((folder / f"{name}.csv").read_text().splitlines()))
        for name in ("matches", "ratings", "differences")
    )
    played = [match for table in standings.tables for match in table.matches]
    assert [(row["agent"], float(row["ci95_low"])) for row in matches] == [
        (match.agent, match.ci95[0]) for match in played
    ]
    assert [row["table"] for row in ratings[::3]] == ["all", "simple-3", "spicy-4-teams"]
    assert float(differences[0]["difference"]) == standings.differences[0].difference
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "memory comes first" in page
    assert all(f"<b>{match.win_rate:.1%}</b>" in page for match in played)
    assert not re.search(r"<script|src=|https?:|url\(", page)


def test_the_report_says_for_every_pair_on_which_tables_each_is_better(standings, folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    pairs = re.findall(r'<tr class="pair">(.*?)</tbody>', page, re.DOTALL)[:3]
    for row, text in zip(standings.differences, pairs, strict=True):
        verdicts = dict(
            re.findall(r">(A is better|B is better|Can&#39;t tell) on<(.*?)</div>", text, re.S)
        )
        for table in standings.tables:
            lead = standings.by_table(row.other, row.agent)[table.table]
            assert lead in table.differences
            assert (lead.agent, lead.other) == (row.agent, row.other)
            verdict = {row.agent: "A is better", row.other: "B is better", None: "Can&#39;t tell"}
            assert f">{table.table} <" in verdicts[verdict[lead.better]]


def test_json_keeps_every_key_of_version_1(standings):
    assert_fits(json.loads(SAMPLE.read_text()), json.loads(to_json(standings)))


def test_names_stay_text_in_the_page_and_in_a_spreadsheet(tmp_path):
    named = make_agent("memory")
    named.name = '=<img src="é">,'
    write_results(tournament([named, "forgetful"], deals=2), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<img" not in page
    assert "=&lt;img src=&#34;é&#34;&gt;," in page
    with (tmp_path / "matches.csv").open(encoding="utf-8", newline="") as file:
        assert next(csv.DictReader(file))["agent"] == f"'{named.name}"


def test_a_tournament_in_which_nobody_wins_has_a_report(tmp_path):
    stalled = tournament([Stubborn(), Stubborn()], Settings(max_turns=3), deals=1)
    write_results(stalled, tmp_path)
    assert [row.rating for row in stalled.ratings] == [1000, 1000]
    assert "too close to call" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["results.json", "report.html", "matches.csv"])
def test_results_replace_only_a_tournaments_files(name, standings, tmp_path):
    (tmp_path / name).write_text('{"scores": []}')
    with pytest.raises(ValueError, match=f"a {name} of another kind"):
        write_results(standings, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"scores": []}']


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["memory"], "2 to 64 agents, not 1"),
        ([["memory"] * 65], "2 to 64 agents, not 65"),
        ([["memory", "bayes"], []], "one table or more"),
        ([["memory", "bayes"], [Settings(), Settings(max_turns=5)]], "the same max_turns"),
    ],
)
def test_impossible_tournaments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        tournament(*arguments)
