import pytest

from tests.arena.agents import Diarist
from tests.arena.support import recorded, save_policy
from trio_env.arena import diagnose, evaluate
from trio_env.cli.main import main
from trio_env.mixture import Mixture


def opponents_in(record):
    return {name for seat, name in enumerate(record.agents) if seat != record.info["side"]}


def test_each_game_draws_one_member_and_is_that_members_own_game(tmp_path):
    weights = {"memory": 3, "forgetful": 1}
    _, records = recorded(tmp_path, "forgetful@0.1", Mixture(weights), deals=100)
    alone = {name: recorded(tmp_path, "forgetful@0.1", name, deals=100)[1] for name in weights}
    drawn = [name for record in records for name in opponents_in(record)]
    assert len(drawn) == 300 and drawn.count("memory") == pytest.approx(225, abs=25)
    for game, (name, record) in enumerate(zip(drawn, records, strict=True)):
        assert record.moves == alone[name][game].moves


def test_a_mixture_against_itself_has_one_member_in_all_seats(tmp_path):
    spec = "mixture@memory=1,forgetful=1"
    _, records = recorded(tmp_path, spec, spec, deals=10)
    assert {record.agents for record in records} == {("memory",) * 3, ("forgetful",) * 3}


@pytest.mark.slow
def test_members_may_keep_state_and_travel_to_workers(elsewhere):
    mixture = Mixture({Diarist: 1, "random": 1})
    assert evaluate("memory", mixture, deals=30, workers=2) == evaluate("memory", mixture, deals=30)


def test_stored_games_count_only_for_the_same_weights_and_files(tmp_path):
    policy, run = save_policy(tmp_path, 0), {"deals": 2, "out": tmp_path / "run"}
    first = evaluate("memory", {"all": Mixture({policy: 1, "memory": 1})}, **run)
    assert evaluate("memory", {"all": Mixture({policy: 1, "memory": 1})}, **run) == first
    with pytest.raises(ValueError, match="choose a new folder"):
        evaluate("memory", {"all": Mixture({policy: 2, "memory": 1})}, **run)
    save_policy(tmp_path, 1)
    with pytest.raises(ValueError, match="another version"):
        evaluate("memory", {"all": Mixture({policy: 1, "memory": 1})}, **run)


def test_a_coach_that_plays_like_the_only_strong_member_gains_nothing_from_its_games():
    same = diagnose(Mixture({"memory": 1, Diarist: 0}), "memory", coach="memory", deals=10)
    assert all(part.gain == 0 for part in same.parts)
    mixed = diagnose(Mixture({"memory": 1, "random": 1}), "memory", coach="memory", deals=10)
    assert mixed.win_rate < mixed.coach_win_rate


def test_a_command_takes_its_spec_and_says_what_its_members_stand_for(capsys):
    main(["eval", "memory", "--against", "all=mixture@champion=1,forgetful@0.2=3", "--deals", "2"])
    printed = capsys.readouterr().out
    assert "all is mixture@champion=1,forgetful@0.2=3" in printed
    assert "champion is champion-v2" in printed
