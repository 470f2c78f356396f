"""Partners and mixed tables."""

import itertools
import json
import shutil
from collections import Counter

import pytest

from tests.arena.support import SAMPLES, assert_fits, recorded
from trio_env.arena import evaluate, to_json
from trio_env.arena.running.store import read_shard
from trio_env.cli.main import main

DIARIST = "tests.arena.agents:Diarist"


@pytest.mark.parametrize(("partner", "players"), [("forgetful", 6), (DIARIST, 4)])
def test_with_a_partner_the_agent_holds_every_hand_of_a_deal(partner, players, tmp_path):
    table = f"simple-{players}-teams"
    result, records = recorded(tmp_path, "bayes", "memory", table, deals=3, partner=partner)
    assert (result.partner, result.games, result.fair_share) == (partner, 3 * players, 2 / players)
    assert [record.agents.index("bayes") for record in records] == 3 * [*range(players)]
    assert len({record.deal for record in records[:players]}) == 1
    for record in records:
        assert record.agents[record.agents.index("bayes") - players // 2] == partner
        assert record.agents.count("memory") == players - 2
    assert result.wins == sum(one.agents.index("bayes") in one.result.winners for one in records)


def test_a_partner_needs_teams():
    with pytest.raises(ValueError, match="a partner needs a table with teams"):
        evaluate("memory", "memory", "simple-4", partner="bayes")


def test_the_agent_itself_is_the_default_partner():
    run = {"agent": "memory", "against": "forgetful", "settings": "spicy-4-teams", "deals": 5}
    assert evaluate(**run, partner="memory") == evaluate(**run)


@pytest.mark.parametrize(
    ("table", "against", "partner"),
    [
        ("simple-4", ["bayes", "memory", "forgetful"], None),
        ("nana-5", ["memory", "bayes", "memory", "bayes"], None),
        ("spicy-6-teams", ["memory", DIARIST], "bayes"),
    ],
)
def test_opponents_sit_in_every_order_alike_however_they_are_listed(
    table, against, partner, tmp_path
):
    run = {"settings": table, "deals": 6 if partner is None else 1, "partner": partner}
    result, records = recorded(tmp_path, "forgetful@0", against, **run)
    assert evaluate("forgetful@0", [against[1], against[0], *against[2:]], **run) == result
    games, wins = Counter(), Counter()
    for record in records:
        seat = record.agents.index("forgetful@0")
        order = (2 * record.agents)[seat + 1 :][: len(against)]
        games[order] += 1
        wins[order] += seat in record.result.winners
    assert games.keys() == set(itertools.permutations(against))
    assert len(set(games.values())) == 1
    assert {tuple(row.opponents): (row.games, row.wins) for row in result.seatings} == {
        order: (games[order], wins[order]) for order in games
    }
    assert (result.games, result.wins) == (games.total(), wins.total())


def test_one_opponent_listed_for_each_side_is_that_opponent():
    assert evaluate("bayes", ["memory"] * 2, deals=3) == evaluate("bayes", "memory", deals=3)


@pytest.mark.parametrize(("table", "sides"), [("simple-4", 4), ("simple-6-teams", 3)])
def test_equals_win_their_fair_share_in_any_company(table, sides):
    twins = {f"twin {number}": "memory" for number in range(sides - 1)}
    partner = {"mate": "memory"} if "teams" in table else None
    result = evaluate("memory", twins, table, deals=250, partner=partner)
    assert result.win_rate == pytest.approx(1 / sides, abs=0.02)
    assert result.ci95[0] < 1 / sides < result.ci95[1]


def test_a_mixed_run_resumes_in_any_order_but_only_in_the_same_company(elsewhere, capsys):
    def trio(company):
        main(f"eval bayes {company} --players 6 --teams --deals 2 --workers 1 --out run".split())
        return capsys.readouterr()

    printed = trio("--against memory forgetful --partner me=memory").out
    assert "bayes with me against forgetful + memory on simple-6-teams" in printed
    assert all(
        part in printed for part in ("me is memory", "forgetful, memory", "memory, forgetful")
    )
    again = trio("--against forgetful --against memory --partner me=memory")
    assert (again.out, "Resuming: 24 of 24 games" in again.err) == (printed, True)
    with pytest.raises(SystemExit):
        trio("--against memory forgetful")
    assert "holds a run with" in capsys.readouterr().err


def test_a_mixed_runs_folder_and_json_of_version_1_still_open(tmp_path):
    folder = shutil.copytree(SAMPLES / "run-v1-mixed", tmp_path / "run")
    result = evaluate(
        {"mine": "bayes"},
        ["memory", "forgetful"],
        "simple-6-teams",
        2,
        partner="memory",
        out=folder,
    )
    stored = json.loads((SAMPLES / "match-v1.json").read_text())
    assert_fits(stored, json.loads(to_json(result)))
    assert [row["wins"] for row in stored["seatings"]] == [row.wins for row in result.seatings]
    _, outcomes = read_shard(SAMPLES / "run-v1-mixed" / "shards" / "0-0.npz")
    assert outcomes.num_moves.mean() == result.mean_moves
