import pickle

import pytest

from tests.arena.agents import Diarist
from tests.arena.support import recorded, save_policy
from trio_env.arena import diagnose, evaluate
from trio_env.arena.running import workers
from trio_env.cli.main import main
from trio_env.mixture import Mixture
from trio_env.records import read_records


def opponents_in(record):
    return {name for seat, name in enumerate(record.agents) if seat != record.info["side"]}


def test_each_game_draws_one_member_and_is_that_members_own_game(tmp_path):
    weights = {"memory": 3, "forgetful": 1}
    _, records = recorded(tmp_path, "forgetful@0.1", Mixture(weights), deals=40)
    alone = {name: recorded(tmp_path, "forgetful@0.1", name, deals=40)[1] for name in weights}
    drawn = [name for record in records for name in opponents_in(record)]
    assert len(drawn) == 120 and drawn.count("memory") == pytest.approx(90, abs=15)
    for game, (name, record) in enumerate(zip(drawn, records, strict=True)):
        assert record.moves == alone[name][game].moves


def test_a_mixture_against_itself_has_one_member_in_all_seats(tmp_path):
    spec = "mixture@memory=1,forgetful=1"
    _, records = recorded(tmp_path, spec, spec, deals=10)
    assert {record.agents for record in records} == {("memory",) * 3, ("forgetful",) * 3}


def test_members_may_keep_state_and_travel_to_workers(monkeypatch):
    def far_away(play, shards, scheduler):
        return ((one, play(pickle.loads(pickle.dumps(one)))) for one in shards)

    monkeypatch.setattr(workers, "map_jobs", far_away)
    match = "memory", Mixture({Diarist: 1, "random": 1}), "simple-3", 5
    assert evaluate(*match, scheduler="stand-in") == evaluate(*match)


def test_stored_games_count_only_for_the_same_weights_and_files(tmp_path):
    policy, run = save_policy(tmp_path, 0), {"deals": 2, "out": tmp_path / "run"}
    first = evaluate("memory", {"all": Mixture({policy: 1, "memory": 1})}, **run)
    assert evaluate("memory", {"all": Mixture({policy: 1, "memory": 1})}, **run) == first
    with pytest.raises(ValueError, match="choose a new folder"):
        evaluate("memory", {"all": Mixture({policy: 2, "memory": 1})}, **run)
    save_policy(tmp_path, 1)
    with pytest.raises(ValueError, match="another version"):
        evaluate("memory", {"all": Mixture({policy: 1, "memory": 1})}, **run)


def test_a_coach_helps_the_member_that_played_the_game_alone(tmp_path):
    pupil = Mixture({"memory": 1, "forgetful": 1})
    diagnose(pupil, "random", coach="bayes", deals=4, records=tmp_path / "games.jsonl")
    names = [one.agents[one.info["side"]] for one in read_records(tmp_path / "games.jsonl")]
    alone, coached = names[:12], names[24:36]
    assert set(alone) == set(pupil.weights)
    assert coached == [f"{name} (first_card by bayes)" for name in alone]


def test_a_command_takes_its_spec_and_says_what_its_members_stand_for(capsys):
    main(["eval", "memory", "--against", "all=mixture@champion=1,forgetful@0.2=3", "--deals", "2"])
    printed = capsys.readouterr().out
    assert "all is mixture@champion=1,forgetful@0.2=3" in printed
    assert "champion is champion-v2" in printed
