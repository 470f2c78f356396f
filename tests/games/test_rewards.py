"""Each trio pays its side, the others pay for it, and the true payoff is still to be had."""

import pickle

import gymnasium
import numpy as np
import pytest

from tests.support.playing import SOME_TABLES, arguments_for
from trio_env import TABLES, BatchEnv, Game, TrajectoryCollector, Transitions, make_agent, trio_v0
from trio_env.toolkits.sb3 import TrioVecEnv

REWARD = 0.25


def played(table):
    """The moves of seed 0's first game, each move's rewards by the stated rule, and the payoffs."""
    game, bot, rewards = Game(table, seed=0), make_agent("memory", 0), []
    sides, seats = TABLES[table].num_sides, np.arange(TABLES[table].num_players)
    while not game.over:
        mover, trios = game.player, game.view().trios
        game.step(bot.act(game.view()))
        shares = np.where(seats % sides == mover % sides, 1, -1 / (sides - 1))
        rewards.append(REWARD * shares * (game.view().trios != trios) + game.payoffs)
    return game.moves, np.array(rewards), list(game.payoffs)


@pytest.mark.parametrize("table", SOME_TABLES)
class TestEveryEnvPaysAlike:
    def test_aec(self, table):
        moves, rewards, payoffs = played(table)
        env = trio_v0.env(**arguments_for(table), trio_reward=REWARD)
        env.reset(seed=0)
        assert list(env.infos.values()) == [{"payoff": 0}] * len(payoffs)
        from_last, told, turns = dict.fromkeys(env.agents, 0), {}, zip(moves, rewards, strict=True)
        for agent in env.agent_iter():
            _, reward, terminated, _, info = env.last()
            from_last[agent], told[agent] = from_last[agent] + reward, info["payoff"]
            move, expected = (None, None) if terminated else next(turns)
            env.step(move)
            assert terminated or list(env.rewards.values()) == pytest.approx(expected)
        assert list(from_last.values()) == pytest.approx(rewards.sum(0))
        assert [told[agent] for agent in env.possible_agents] == payoffs

    def test_parallel(self, table):
        moves, rewards, payoffs = played(table)
        env = trio_v0.parallel_env(**arguments_for(table), trio_reward=REWARD)
        env.reset(seed=0)
        steps = [env.step(dict.fromkeys(env.agents, move)) for move in moves]
        np.testing.assert_allclose([list(step[1].values()) for step in steps], rewards, atol=1e-9)
        assert [info["payoff"] for info in steps[-1][4].values()] == payoffs

    def test_batch(self, table):
        moves, rewards, payoffs = played(table)
        batch = BatchEnv(1, **arguments_for(table), trio_reward=REWARD)
        batch.reset(seed=0)
        paid = [batch.step([move]).rewards[0] for move in moves]
        np.testing.assert_allclose(paid, rewards, atol=1e-6)
        np.testing.assert_allclose(batch.payoffs, [payoffs])

    def test_collector(self, table):
        moves, rewards, payoffs = played(table)
        collector = TrajectoryCollector(1, **arguments_for(table), seed=0, trio_reward=REWARD)
        script = iter(moves)
        trajectories = pickle.loads(pickle.dumps(collector.collect(lambda *_: [next(script)])))
        assert [one.payoff for one in trajectories] == payoffs
        assert [one.rewards.sum() for one in trajectories] == pytest.approx(
            rewards.sum(0), abs=1e-6
        )
        assert Transitions.of(trajectories[:1]).reward.tolist() == trajectories[0].rewards.tolist()
        assert trajectories[0]._replace(game=1).rewards.tolist() == trajectories[0].rewards.tolist()


def lead_in(observation, layout):
    own, *others = layout.split(observation)["trios"].sum(1)[:3]
    return own - np.mean(others)


@pytest.mark.parametrize("front", ["SameStep", "sb3"])
def test_a_learners_rewards_add_up_to_its_payoff_and_its_lead_in_trios(front):
    if front == "sb3":
        env = TrioVecEnv(8, observation="recall", trio_reward=REWARD, seed=0)
        env.reset()
    else:
        env = gymnasium.make_vec("trio_env:Trio-v0", 8, trio_reward=REWARD, autoreset_mode=front)
        env.reset(seed=0)
    totals, leads, rng = np.zeros(8), set(), np.random.default_rng(0)
    for _ in range(60):
        _, rewards, ended, *_, info = env.step((rng.random((8, 35)) * env.action_masks()).argmax(1))
        totals += rewards
        for game in np.flatnonzero(ended):
            if front == "sb3":
                last, payoff = info[game]["terminal_observation"], info[game]["payoff"]
                assert info[game]["episode"]["r"] == pytest.approx(totals[game])
            else:
                last, payoff = (
                    info["final_obs"][game]["observation"],
                    info["final_info"]["payoff"][game],
                )
            leads.add(lead := lead_in(last, env.layout))
            assert payoff in (1, -0.5) and totals[game] == pytest.approx(payoff + REWARD * lead)
            totals[game] = 0
    assert len(leads) > 2


def test_a_reward_that_is_set_in_mid_game_pays_only_later_trios():
    moves, rewards, _ = played("simple-3")
    start = np.flatnonzero(rewards.any(1))[0] + 1
    env = trio_v0.parallel_env()
    env.reset(seed=0)
    for number, move in enumerate(moves):
        env.set_trio_reward(REWARD * (number >= start))
        paid = env.step(dict.fromkeys(env.agents, move))[1]
        assert list(paid.values()) == pytest.approx(rewards[number] * (number >= start))


@pytest.mark.parametrize("reward", [-0.1, float("nan"), float("inf"), "0.3", None, True])
def test_an_impossible_reward_is_refused(reward):
    for make in (
        trio_v0.env,
        lambda **given: BatchEnv(1, **given),
        lambda **given: TrioVecEnv(1, **given),
    ):
        with pytest.raises(ValueError, match="trio_reward must be a number from 0"):
            make(trio_reward=reward)
