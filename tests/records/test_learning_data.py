"""Self-play records, and the arrays that are made of records."""

import numpy as np
import pytest

from tests.support.recorded import SAMPLE, Broken, Counting, played
from trio_env import TABLES, Settings, make_agent
from trio_env.arena import evaluate
from trio_env.cli.main import main
from trio_env.observation.inputs import INPUTS
from trio_env.records import (
    GameRecord,
    arrays,
    read_arrays,
    read_records,
    self_play,
    selfplay,
)


@pytest.mark.parametrize("observation", INPUTS)
def test_arrays_hold_each_seats_episode(observation, monkeypatch):
    monkeypatch.setattr(arrays, "_GAMES_AT_ONCE", 4)
    whole = played()
    unfinished = [GameRecord(whole.settings, whole.deal, whole.moves[:n]) for n in (0, 7)]
    forfeited = GameRecord(whole.settings, whole.deal, whole.moves[:7], forfeit=True)
    records = [*unfinished, *read_records(SAMPLE), forfeited]
    data = read_arrays(iter(records), observation)
    assert data.actions.tolist() == [move for record in records for move in record.moves]
    assert [column.dtype.name for column in data] == [
        *("float32", "int8", "int64", "float32", "int64", "int64")
    ]
    for game, record in enumerate(records):
        for seat, episode in enumerate(record.episodes(observation)):
            rows = (data.games == game) & (data.seats == seat)
            for column, expected in zip(data[:3], episode[:3], strict=True):
                np.testing.assert_array_equal(column[rows], expected)
            assert (data.payoffs[rows] == np.float32(episode.payoff)).all()


def test_arrays_keep_only_the_named_agents():
    everyone, records = read_arrays(SAMPLE), read_records(SAMPLE)
    names = [records[g].agents[s] for g, s in zip(everyone.games, everyone.seats, strict=True)]
    for agent in ("bayes", ["memory", "forgetful"]):
        rows = np.isin(names, agent)
        assert 0 < rows.sum() < len(rows)
        for column, whole in zip(read_arrays(str(SAMPLE), agent=agent), everyone, strict=True):
            np.testing.assert_array_equal(column, whole[rows])
    with pytest.raises(ValueError, match="agent 'byes'; the names are 'bayes', "):
        read_arrays(SAMPLE, agent=["memory", "byes"])


@pytest.mark.parametrize("observation", INPUTS)
def test_no_records_give_empty_arrays(observation):
    assert read_arrays([], observation).observations.shape == (0, INPUTS[observation].size)


def test_self_play_repeats_no_deal_and_takes_none_from_the_arena(tmp_path):
    evaluate("memory", "memory", deals=20, records=tmp_path / "arena.jsonl")
    scored = {record.deal for record in read_records(tmp_path / "arena.jsonl")}
    records = [*self_play("memory", 100), *self_play("memory", 100, seed=1)]
    assert len({record.deal for record in records} - scored) == 200
    assert all(record.result and record.agents == ("memory",) * 3 for record in records)


def test_a_seed_repeats_the_games_in_batches_of_any_size(monkeypatch):
    seated = ["forgetful", make_agent("memory"), "random", "memory"]
    first = list(self_play(seated, 7, TABLES["spicy-4-teams"], seed=None))
    monkeypatch.setattr(selfplay, "_GAMES_AT_ONCE", 2)
    assert list(self_play(seated, 5, "spicy-4-teams", seed=first[0].info["seed"])) == first[:5]


class Forgetting(Counting):
    def act(self, view):
        self.calls *= view.moves_made > 0
        return super().act(view)


@pytest.mark.parametrize("agent", [Forgetting, f"{__name__}:Forgetting"])
def test_an_agent_with_state_has_one_seat_of_one_game(agent):
    assert len(list(self_play(agent, 3, Settings(max_turns=9)))) == 3


def test_one_object_with_state_in_several_seats_is_warned_of():
    class First:
        def __init__(self):
            self.views = []

        def act(self, view):
            self.views.append(view)
            return view.legal_actions[0]

    agent = First()
    with pytest.warns(UserWarning, match="pass its class"):
        (record,) = self_play(agent, 1, Settings(max_turns=3))
    assert len(agent.views) == len(record.moves)


def test_self_play_refuses_at_once_and_names_a_failing_agent():
    for arguments, cause in [
        ((["memory", "bayes"], 1), "each of the 3 seats"),
        (("memry", 1), "did you mean"),
        (("memory", 0), "games must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            self_play(*arguments)
    with pytest.raises(ValueError, match=r"agent 'Broken' failed at move \d+ of game 0"):
        list(self_play(["random", Broken(), "random"], 1))


def test_the_command_writes_a_new_file_only(tmp_path, capsys):
    path = tmp_path / "games.jsonl"
    words = ["selfplay", "memory", "--games", "3", "--players", "4", "--seed", "2", "--records"]
    assert main([*words, str(path)]) == 0
    with pytest.raises(SystemExit):
        main([*words, str(path)])
    assert "holds games already" in capsys.readouterr().err
    assert read_records(path) == list(self_play("memory", 3, "simple-4", seed=2))


def test_different_agents_get_different_names_and_an_alias_is_explained():
    one, other = make_agent("memory"), make_agent("memory")
    table = Settings(5, max_turns=6)
    (record,) = self_play([one, other, one, "champion", {"mine": "random"}], 1, table)
    assert record.agents == ("MemoryBot", "MemoryBot (2)", "MemoryBot", "champion", "mine")
    assert record.info["stands_for"] == {"champion": "champion-v2", "mine": "random"}
    for name, seats in {"MemoryBot": {0, 2}, "champion": {3}, "champion-v2": {3}}.items():
        assert set(read_arrays([record], agent=name).seats) == seats


def test_a_name_that_stands_for_two_agents_selects_neither():
    table = Settings(max_turns=3)
    records = [next(self_play({"mine": spec}, 1, table)) for spec in ("memory", "random")]
    with pytest.raises(ValueError, match="'mine' stands for different agents"):
        read_arrays(records, agent="mine")
    assert set(read_arrays(records, agent="random").games) == {1}


def test_the_command_takes_names_and_counts_truncated_games(tmp_path, capsys):
    path = tmp_path / "games.jsonl"
    main(["selfplay", "me=random", "--games", "2", "--max-turns", "1", "--records", str(path)])
    assert "2 of 2 games truncated" in capsys.readouterr().err
    assert read_records(path)[0].agents == ("me",) * 3


def test_self_play_names_the_member_that_a_mixture_drew_in_each_game():
    records = list(self_play(["mixture@memory=1,bayes=1"] * 2 + ["forgetful"], 12, "easy"))
    seatings = {record.agents for record in records}
    assert seatings == {(name, name, "forgetful") for name in ("memory", "bayes")}
