import copy
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from tests.support.playing import random_actions
from trio_env import INPUTS, Game, Settings, make_agent, observe
from trio_env.arena import evaluate
from trio_env.toolkits.sb3 import TrioVecEnv, as_agent

TINY = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "seed": 0}


@pytest.mark.parametrize("table", [Settings(6, max_turns=20), Settings(4, "spicy", True, 14)])
def test_it_matches_dummy_vec_env_across_many_endings(table):
    arguments, rng = (
        vars(table) | {"observation": "odds", "trio_reward": 0.5},
        np.random.default_rng(0),
    )
    ours = TrioVecEnv(1, **arguments, extras=["action_mask"], seed=7)
    theirs = DummyVecEnv([lambda: gymnasium.make("trio_env:Trio-v0", **arguments)])
    theirs.seed(7)
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
    assert is_masking_supported(ours)
    payoffs = []
    for _ in range(250):
        np.testing.assert_equal(masks := get_action_masks(ours), get_action_masks(theirs))
        mine, other = ours.step(actions := random_actions(masks, rng)), theirs.step(actions)
        np.testing.assert_equal(mine[:3], (dict(other[0]), *other[1:3]))
        if mine[2][0]:
            for key in ("terminal_observation", "TimeLimit.truncated", "payoff", "forfeit"):
                np.testing.assert_equal(mine[3][0][key], other[3][0][key])
            payoffs.append(np.sign(mine[3][0]["payoff"]))
    assert len(payoffs) > 15 and {-1, 0} <= set(payoffs)


def test_neighbouring_seeds_share_no_deals_and_the_batch_size_changes_no_game():
    def hands(count, seed):
        return TrioVecEnv(count, observation="table", seed=seed).reset()[:, 24:60].tolist()

    def deals(seed):  # two unseeded deals may give one seat the same hand
        return TrioVecEnv(16, extras="hidden_cards", seed=seed).reset()["hidden_cards"].tolist()

    assert hands(16, 0)[:4] == hands(4, 0)
    assert len({tuple(hand) for seed in (0, 1) for hand in hands(16, seed)}) == 32
    assert len({tuple(deal) for seed in (0, 1, None, None) for deal in deals(seed)}) == 64


def test_the_hidden_cards_are_the_start_of_the_state_and_no_agent_gets_them():
    env = TrioVecEnv(4, tables="all", observation="scorer-v1", extras="hidden_cards", seed=0)
    seen = env.reset()
    np.testing.assert_array_equal(seen["hidden_cards"], env.state()[:, :408])
    assert env.observation_space.contains({name: rows[0] for name, rows in seen.items()})
    with pytest.raises(ValueError, match="reads hidden_cards"):
        as_agent(MaskablePPO("MultiInputPolicy", env, **TINY))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tables": "simple-9"}, "table must be one of"),
        ({"tables": "simple-4", "num_players": 5}, "either tables"),
        ({"extras": ["state"]}, "an extra must be one of"),
        ({"partner": "bayes"}, "teams=True"),
        ({"observation": "odd"}, "'odds'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        TrioVecEnv(2, **arguments)


@pytest.mark.parametrize("make", [TrioVecEnv, partial(make_vec_env, "trio_env:Trio-v0")])
def test_env_method_changes_the_games_through_a_wrapper(make):
    env = VecNormalize(make(2), norm_obs=False)
    assert env.env_method("set_opponents", "bayes") == [None, None]
    env.env_method("set_trio_reward", 0.5)
    assert env.get_attr("opponents") + env.get_attr("trio_reward") == ["bayes"] * 2 + [0.5] * 2


def test_a_change_is_for_all_games_and_is_no_assignment():
    env = VecNormalize(TrioVecEnv(2))
    with pytest.raises(AttributeError, match="set_opponents"):
        env.set_attr("opponents", "bayes")
    with pytest.raises(ValueError, match="for all games"):
        env.env_method("set_trio_reward", 1, indices=0)


def test_it_renders_what_the_learner_sees():
    env = TrioVecEnv(2, render_mode="ansi", observation="table", seed=0)
    single = gymnasium.make("trio_env:Trio-v0", render_mode="ansi")
    env.reset(), single.reset(seed=0)
    assert env.render() == single.render()
    assert env.metadata["render_fps"] == single.metadata["render_fps"]


def test_every_set_of_inputs_can_be_told_by_its_size():
    assert len({inputs.size for inputs in INPUTS.values()}) == len(INPUTS)


def views_of_a_game():
    game, bot = Game(seed=0), make_agent("memory", 0)
    while not game.over:
        yield game.view()
        game.step(bot.act(game.view()))


@pytest.mark.parametrize("kind", ["flat", "dict", "normalized"])
def test_a_model_as_an_agent_plays_its_masked_prediction(kind):
    env = TrioVecEnv(4, observation="table", extras=["action_mask"] * (kind == "dict"))
    env = VecNormalize(env) if kind == "normalized" else env
    model = MaskablePPO("MultiInputPolicy" if kind == "dict" else "MlpPolicy", env, **TINY)
    agent = as_agent(model)
    model.learn(32)  # the agent follows the model
    for view in views_of_a_game():
        seen = observe(view, "table") if kind == "dict" else observe(view, "table")["observation"]
        seen = env.normalize_obs(seen) if kind == "normalized" else seen
        assert (
            agent.act(view)
            == model.predict(seen, deterministic=True, action_masks=view.action_mask)[0]
        )


def test_an_agent_follows_its_model_and_a_copy_of_it_does_not():
    model, view = MaskablePPO("MlpPolicy", TrioVecEnv(4), **TINY).learn(32), Game(seed=0).view()
    live = as_agent(model, temperature=1)
    frozen, before = copy.deepcopy(live), live.probabilities(view)
    model.learn(32)
    assert not np.array_equal(live.probabilities(view), before)
    assert np.array_equal(frozen.probabilities(view), before)


def test_a_trained_model_enters_the_arena_and_so_does_its_file(tmp_path):
    model = MaskablePPO("MlpPolicy", TrioVecEnv(4), **TINY)
    agent = as_agent(model.learn(32))
    model.save(path := tmp_path / "model.zip")
    before = torch.get_rng_state()
    loaded = evaluate(f"trio_env.toolkits.sb3:load_agent@path={path}", "memory", deals=5)
    assert torch.equal(before, torch.get_rng_state())
    assert loaded.mean_moves == evaluate(agent, "memory", deals=5).mean_moves
    with pytest.raises(ValueError, match=r"zip archive.*sb3:load_agent@path="):
        make_agent(path)
    for seat in (make_agent, lambda opponents: TrioVecEnv(1, opponents=opponents)):
        with pytest.raises(ValueError, match=r"as_agent\(model\)"):
            seat(model)


def test_a_temperature_makes_it_draw_and_an_unmasked_model_still_plays_legally():
    model, view = DQN("MlpPolicy", TrioVecEnv(1), buffer_size=1), Game(seed=0).view()
    assert as_agent(model).probabilities(view).max() == 1
    for agent in (as_agent(model, greedy=False), as_agent(model, temperature=2)):
        assert np.flatnonzero(agent.probabilities(view)).tolist() == view.legal_actions
