import tracemalloc

import numpy as np
import pytest

from tests.arena import agents
from tests.arena.support import recorded
from trio_env import TABLES, Settings, make_agent
from trio_env.arena import AgentFailure, evaluate, tournament
from trio_env.arena.running import matches
from trio_env.engine.streams import Purpose
from trio_env.records import read_records


@pytest.mark.parametrize("table", TABLES)
def test_every_figure_agrees_with_the_games_replayed(table, tmp_path):
    result, records = recorded(tmp_path, "memory", "forgetful", table, deals=6)
    settings = TABLES[table]
    sides = settings.num_sides
    assert result.games == len(records) == 6 * sides
    assert result.fair_share == 1 / sides
    assert len({record.deal for record in records}) == 6
    for number, record in enumerate(records):
        assert record.deal == records[number - number % sides].deal
        seats = [seat for seat, name in enumerate(record.agents) if name == "memory"]
        assert seats == list(range(number % sides, settings.num_players, sides))
    ends = [record.result for record in records]
    won = [record.agents[record.result.winners[0]] == "memory" for record in records]
    first_won = [record.deal.first_player in record.result.winners for record in records]
    assert (result.wins, result.win_rate) == (sum(won), np.mean(won))
    assert result.first_player_win_rate == np.mean(first_won)
    assert result.mean_turns == np.mean([end.turns for end in ends])
    assert result.mean_moves == np.mean([len(record.moves) for record in records])
    assert result.won_by == {way: [end.ending for end in ends].count(way) for way in result.won_by}
    assert sum(result.won_by.values()) == result.games


def test_shard_size_changes_nothing(monkeypatch):
    whole = evaluate("bayes", "forgetful", deals=40)
    monkeypatch.setattr(matches, "_DEALS_IN_BATCHED_SHARD", 7)
    assert evaluate("bayes", "forgetful", deals=40) == whole


def test_a_built_in_object_plays_as_its_name_does():
    by_object = evaluate(make_agent("forgetful", seed=5), make_agent("memory"), deals=30)
    by_name = evaluate("forgetful", "memory", deals=30)
    assert (by_object.wins, by_object.mean_moves) == (by_name.wins, by_name.mean_moves)


def test_deals_depend_on_seed_and_purpose_but_not_on_agents(tmp_path):
    def deals(agent="memory", **options):
        return {one.deal for one in recorded(tmp_path, agent, "memory", deals=20, **options)[1]}

    usual = deals()
    assert deals("tests.arena.agents:Wrapped") == usual
    for other in ({"seed": 1}, {"seed": 2**63}, {"purpose": Purpose.VALIDATION}):
        assert not deals(**other) & usual


@pytest.mark.slow
def test_an_agent_against_itself_is_covered_in_about_95_percent_of_seeds():
    results = [evaluate("memory", "memory", deals=100, seed=seed) for seed in range(200)]
    covered = sum(result.ci95[0] <= 1 / 3 <= result.ci95[1] for result in results)
    assert 182 <= covered <= 198  # 95%, within 2.6 standard errors
    assert np.mean([result.win_rate for result in results]) == pytest.approx(1 / 3, abs=0.006)


def test_the_champion_beats_bayes():
    result = evaluate("champion", "bayes", deals=400)
    assert result.ci95[0] > result.fair_share


def test_max_turns_can_be_given_beside_a_tables_name():
    assert evaluate("random", "random", "nana-2", 2, max_turns=5).mean_turns == 5
    assert tournament(["random", "random"], "nana-2", 2, max_turns=5).tables[0].mean_turns == 5


def test_endless_games_are_truncated_and_are_not_wins():
    stubborn = agents.Stubborn()
    result = evaluate(stubborn, stubborn, Settings(max_turns=12), deals=4, seed=1)
    assert (result.games, result.truncated, result.wins, result.mean_turns) == (12, 12, 0, 12)


@pytest.mark.parametrize("diarist", ["tests.arena.agents:Diarist", agents.Diarist()])
def test_an_agent_with_state_sees_one_seat_and_one_game_at_a_time(diarist):
    assert evaluate(diarist, diarist, "simple-4-teams", deals=4).games == 8


def test_a_factory_is_seeded_anew_for_each_seating_and_repeatably(tmp_path):
    spec, table = "tests.arena.agents:Dice", Settings(max_turns=9)
    first, again = (recorded(tmp_path, spec, spec, table, deals=2)[1] for _ in range(2))
    assert first == again
    assert len({record.moves for record in first}) == 6


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Raises", "KeyError: 'lost my notes'"),
        ("Illegal", r"action 34 \(decline\) is illegal .* no swap is under way"),
        ("NotAnAction", "action '3' is not a whole number"),
        ("Quitter", "SystemExit"),
    ],
)
def test_a_failing_agent_is_named_with_the_deal_and_the_move(name, cause):
    spec = f"tests.arena.agents:{name}"
    expected = rf"agent '{spec}' failed as player_\d at move \d+ of deal 0 \(simple-3, .*{cause}"
    for pair in ((spec, "memory"), ("memory", spec)):
        with pytest.raises(AgentFailure, match=expected):
            evaluate(*pair, deals=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deals": 0}, "deals must be"),
        ({"deals": 10**12}, "at most 100,000,000 deals"),
        ({"seed": -1}, "seed must be"),
        ({"seed": None}, "seed must be"),
        ({"workers": 0}, "workers must be"),
        ({"settings": "simple-9"}, "table must be one of"),
        ({"against": "bayse"}, "did you mean 'bayes'"),
        ({"against": lambda: {}}, "returned a dict, which has no act"),
        ({"against": {"memory": 0.5}}, "has no weights"),
        ({"against": ["memory"] * 3}, "2 other sides on simple-3, not 3"),
        ({"agent": {"a": "memory", "b": "bayes"}}, "expected one agent"),
        ({"agent": {"": "memory"}}, "name must be text"),
        ({"max_turns": 0}, "max_turns must be"),
        ({"out": ""}, "out must be a path"),
        ({"records": True}, "records must be a path"),
        ({"progress": True}, "progress must be a function"),
        ({"out": "run", "records": "run/plan.json"}, "the run's folder needs that name"),
        ({"out": "run", "records": "run"}, "the run's folder needs that name"),
        ({"resume": True}, "needs the folder of the run"),
        ({"resume": "no", "out": "run"}, "resume must be one of"),
        ({"records": "."}, "it is a folder"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        evaluate(**{"agent": "memory", "against": "memory"} | options)
    assert not list(tmp_path.iterdir())


def test_records_replace_no_file_that_appears_during_the_games(tmp_path):
    path = tmp_path / "games.jsonl"
    with pytest.raises(FileExistsError, match=r"games-2\.jsonl"):
        evaluate(
            "memory", "memory", deals=1, records=path, progress=lambda *_: path.write_text("1")
        )
    assert (path.read_text(), len(read_records(tmp_path / "games-2.jsonl"))) == ("1", 3)


def test_memory_stays_flat_at_ten_times_the_games():
    """Kept apart from the tests with a Dask cluster, whose threads tracemalloc would count."""

    def peak(deals):
        tracemalloc.start()
        try:
            evaluate("memory", "memory", Settings(max_turns=2), deals)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(10_000) < 1.05 * peak(1000)
