"""The jobs that against_checkout.py times. It runs this file once with each version of trio-env.

Each line on stdin names a job, and the answer on stdout is its rate. The jobs use only the public
interface. Moves are the `memory` bot's, recorded first and replayed with the clock running.
"""

import functools
import json
import sys
from collections.abc import Callable
from time import perf_counter, process_time
from typing import Any

import gymnasium
import numpy as np

import trio_env
from trio_env import BatchEnv, Game, Settings, TrajectoryCollector, belief, make_agent, trio_v0
from trio_env.arena import evaluate

GAMES, BATCH_STEPS = 1024, 60
Job = Callable[[], int]  # returns how many steps, games or calls it did


def batch_moves(players: int) -> list[list[int]]:
    """Only this version is asked for these, and both replay them."""
    batch, bot, moves = BatchEnv(GAMES, players, observation="table"), make_agent("memory"), []
    batch.reset(seed=0)
    for _ in range(BATCH_STEPS):
        moves.append(bot.act_batch(batch.views()).tolist())
        batch.step(moves[-1])
    return moves


def batch_steps(players: int, level: str, moves_file: Any) -> Job:
    batch, moves = BatchEnv(GAMES, players, observation=level), np.load(moves_file)

    def job() -> int:
        held = batch.reset(seed=0)
        for actions in moves:
            held = batch.step(actions)
        return (1 + len(moves)) * len(held.player)

    return job


def aec_steps(players: int, level: str) -> Job:
    env, bot, games = trio_v0.env(players, observation=level), make_agent("memory", 0), []
    for game in range(50):
        env.reset(seed=None if game else 0)
        games.append([])
        while not env.terminations[env.agent_selection]:
            games[-1].append(bot.act(env.view(env.agent_selection)))
            env.step(games[-1][-1])

    def job() -> int:
        for game, moves in enumerate(games):
            env.reset(seed=None if game else 0)
            for action in moves:
                env.last()
                env.step(action)
            env.last()
        return sum(map(len, games))

    return job


def vec_env_steps(players: int, opponents: str, games: int, threads: int = 1) -> Job:
    """Each call plays on, among games of all ages. Both versions play the same games."""
    from trio_env.toolkits.sb3 import TrioVecEnv

    extra = {"threads": threads} if threads > 1 else {}  # the other version may have no threads
    env = TrioVecEnv(games, players, opponents=opponents, trio_reward=0.3, seed=0, **extra)
    seen = env.reset()

    def job(steps: int = max(5, 4096 // games)) -> int:
        nonlocal seen
        for _ in range(steps):
            seen = env.step(greedy(seen, env.action_masks()))[0]
        return games * steps

    job(20)
    return job


@functools.cache
def entries_beside_hanabi(players: int) -> list[Any]:
    from side_by_side import openspiel_hanabi, trio_aec, trio_batch

    return [openspiel_hanabi(), trio_aec("recall", players), trio_batch("recall", players)]


def beside_hanabi(players: int) -> list[float]:
    """One round of three of side_by_side.py's entries."""
    from trio_env.cli.bench import calls_per_second

    return [
        one.steps * calls_per_second(one.timings, 0.1) for one in entries_beside_hanabi(players)
    ]


def gymnasium_steps(players: int) -> Job:
    env = gymnasium.make("trio_env:Trio-v0", num_players=players, observation="odds")

    def job() -> int:
        seen, _ = env.reset(seed=0)
        for _ in range(GAMES):
            seen, _, *ended, _ = env.step(greedy(seen["observation"], seen["action_mask"]))
            seen = env.reset()[0] if any(ended) else seen
        return GAMES

    return job


def collected_moves(players: int, level: str) -> Job:
    def job() -> int:
        collector = TrajectoryCollector(256, players, observation=level, max_turns=50, seed=0)
        return sum(len(one.actions) for one in collector.collect(greedy))

    return job


def greedy(observation: Any, mask: Any, _player: Any = None) -> Any:
    """On `odds`, the best chance of a trio. On other levels it is just a legal move."""
    return (mask[..., :22] * (1 + observation[..., :22])).argmax(-1)


def arena_games(players: int, agent: str) -> Job:
    return lambda: evaluate(agent, "bayes", f"simple-{players}", deals=250).games


def single_calls(players: int, call: str) -> Job:
    bot, views = make_agent("bayes", 0), []
    for seed in range(20):
        game = Game(Settings(players), seed=seed)
        while not game.over:
            views.append(game.view())
            game.step(bot.act(views[-1]))
    function: Any = bot.act if call == "act" else functools.partial(belief, exact=False)
    return lambda: len(list(map(function, views)))


def share_of_training(players: int) -> float:
    """The part of MaskablePPO's time that is spent in the env."""
    import torch
    from sb3_contrib import MaskablePPO

    from trio_env.toolkits.sb3 import TrioVecEnv

    torch.set_num_threads(1)
    env = TrioVecEnv(256, players, opponents="memory", observation="odds", trio_reward=0.3, seed=0)
    spent = []

    def timed(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        started = perf_counter()
        result = method(*arguments, **keywords)
        spent.append(perf_counter() - started)
        return result

    for name in ("step", "reset", "env_method", "has_attr"):
        setattr(env, name, functools.partial(timed, getattr(env, name)))
    # SB3's own defaults learn from each step for longer, which would make the env's share smaller.
    model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=512, n_epochs=4, seed=0)
    model.learn(256 * 32)
    spent.clear()
    started = perf_counter()
    model.learn(3 * 256 * 32, reset_num_timesteps=False)
    return sum(spent) / (perf_counter() - started)


@functools.cache
def warmed_up(name: str, *arguments: Any) -> Job:
    job = globals()[name](*arguments)
    job()
    return job


def rate(name: str, *arguments: Any) -> float:
    job, started = warmed_up(name, *arguments), process_time()
    return job() / (process_time() - started)


def rate_by_clock(name: str, *arguments: Any) -> float:
    job, started = warmed_up(name, *arguments), perf_counter()
    return job() / (perf_counter() - started)


def where() -> str:
    return trio_env.__file__


if __name__ == "__main__":
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        print(json.dumps(globals()[function](*arguments)), flush=True)
