import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from trio_env import make_agent
from trio_env.text import describe, describe_rules, move_name

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def make(**arguments):
    return gymnasium.make("trio_env:TrioText-v0", **arguments)


def test_it_is_a_gymnasium_environment():
    check_env(make().unwrapped, skip_render_check=True)


@pytest.mark.parametrize("table", ["simple-3", "spicy-4-teams", "simple-2-top4-hand3-win3"])
def test_a_game_in_words_is_the_game_of_the_numbers(table):
    env, plain = make(table=table, memory="recall"), gymnasium.make("trio_env:Trio-v0", table=table)
    bot, (prompt, info), over = make_agent("memory", seed=0), env.reset(seed=3), False
    plain.reset(seed=3)
    while not over:
        view = plain.unwrapped.view()
        assert prompt == f"{describe_rules(table)}\n\n{describe(view, 'recall')}"
        assert prompt in env.observation_space and len(info["messages"]) == 2
        action = bot.act(view)
        assert move_name(view, action) in info["legal_moves"]
        prompt, *outcome, info = env.step(f"I think so.\n**Move:** {move_name(view, action)}")
        assert outcome == list(plain.step(action)[1:4]) and not info["fault"]
        over = outcome[1]
    with pytest.raises(ValueError, match="the game is over"):
        env.step("Move: low 1")


def test_a_bad_reply_gets_one_more_try_at_each_move():
    env = make()
    first, _ = env.reset(seed=0)
    prompt, reward, over, _, info = env.step("Move: mid 77")
    assert prompt.startswith(first) and '"mid 77" is not a legal move' in prompt
    assert (reward, over, info["fault"]) == (0, False, "illegal")
    assert "could not be used" not in env.step("Move: low 1")[0]
    assert not env.step("")[2]
    env.reset(seed=0)
    with pytest.raises(TypeError, match="must be text"):
        env.step(3)
    assert not env.step("")[2]
    _, reward, over, _, info = env.step("pass")
    assert (reward, over, info["forfeit"], info["fault"]) == (-1, True, True, "unparsable")


def test_a_game_that_is_over_before_the_first_move_pays_for_any_reply():
    env = make(table="simple-2-top1-hand1-win1")
    deal = {"hands": [[1], [1]], "middle": [1], "first_player": 1}
    assert "Seat 1 won with one trio." in env.reset(options=deal)[0]
    assert env.step("")[1:3] == (-1, True)
