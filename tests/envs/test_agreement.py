"""All environments play the same games."""

import random

import numpy as np
import pytest

from tests.envs.support import Script
from tests.support.playing import (
    LEVELS,
    arguments_for,
    make_game,
    peeking_game,
    same_observation,
    single_seat,
)
from trio_env import BatchEnv, make_agent, observe, trio_v0


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("table", ["nana-3", "spicy-4-teams"])
def test_the_batch_matches_the_aec_env_across_many_endings(table, level):
    settings = arguments_for(table) | {"observation": level, "max_turns": 25}
    env, batch, bot = trio_v0.env(**settings), BatchEnv(1, **settings), make_agent("memory", 0)
    env.reset(seed=4)
    now, endings = batch.reset(seed=4), []
    while len(endings) < 8:
        observation = env.last()[0]
        assert np.array_equal(now.observation[0], observation["observation"])
        assert np.array_equal(now.action_mask[0], observation["action_mask"])
        assert env.agent_selection == f"player_{now.player[0]}"
        action = bot.act(env.view(env.agent_selection))
        env.step(action)
        now = batch.step([action])
        assert now.rewards[0].tolist() == pytest.approx(list(env.rewards.values()))
        assert (now.terminated[0], now.truncated[0]) == env.last()[2:4]
        if any(env.last()[2:4]):
            endings.append(env.last()[2])
            env.reset()
    assert any(endings)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("table", ["simple-4", "spicy-6-teams"])
def test_the_gymnasium_env_shows_what_seat_0_sees(table, level):
    deal, moves = peeking_game(table, 2)
    script, game = Script(moves), make_game(table, deal, 150)
    env = single_seat(table, observation=level, opponents=script, max_turns=150)
    (observation, info), reward, replay = env.reset(options=deal), 0, iter(moves)
    while True:
        while not game.over and game.player != 0:
            game.step(next(replay))
        assert env.view() == game.view(0)
        assert same_observation(observation, observe(game.view(0), level))
        assert np.array_equal(info["action_mask"], observation["action_mask"])
        assert set(info) == {"action_mask", "forfeit"}
        assert reward == pytest.approx(game.payoffs[0])
        if game.over:
            break
        game.step(next(replay))
        observation, reward, _, _, info = env.step(script.act(None))


@pytest.mark.usefixtures("eager_threads")
def test_a_games_course_depends_on_no_batch_size_or_thread_count():
    def course(size, threads):
        batch = BatchEnv(size, num_players=4, teams=True, max_turns=5, threads=threads)
        steps, rng = [batch.reset(seed=9)], random.Random(0)
        for _ in range(60):
            pick = rng.randrange(100)
            legal = map(np.flatnonzero, steps[-1].action_mask)
            steps.append(batch.step([actions[pick % len(actions)] for actions in legal]))
        return [array[:7].tobytes() for step in steps for array in step]

    assert course(7, 1) == course(7, 2) == course(20, 3) == course(7, 16)
