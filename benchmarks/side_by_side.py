"""Steps a second of Trio and of other card-game environments, in one run on one core.

    pip install . "pettingzoo[classic]" rlcard open_spiel pgx
    python benchmarks/side_by_side.py

All produce an observation and the legal moves at every step, each by its fastest documented path,
in games of a real length. The clock runs during the environment's calls, dealing and resets
included, and stops while a move is chosen.
"""

import argparse
import os
import random
import statistics
from collections.abc import Iterator
from importlib.metadata import version
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from pettingzoo import AECEnv

from trio_env import BatchEnv, observation_layout, trio_v0
from trio_env.cli.bench import aec_step, aec_timings, batch_timings, calls_per_second

GAMES = 1024
STEPS_IN_A_JAX_LOOP = 32


class Entry(NamedTuple):
    name: str
    library: str
    observation_size: int
    steps: int  # in each timed call
    timings: Iterator[float]


def trio_aec(level: str, players: int) -> Entry:
    env = trio_v0.env(players, observation=level)
    name = f"Trio, AEC env, `{level}`, {players} players"
    return Entry(name, "trio-env", env.layout.size, 1, aec_timings(env))


def trio_batch(level: str, players: int) -> Entry:
    batch = BatchEnv(GAMES, players, observation=level)
    name = f"Trio, `BatchEnv({GAMES})`, `{level}`, {players} players"
    return Entry(name, "trio-env", batch.layout.size, GAMES, batch_timings(batch))


def pettingzoo_entry(name: str, env: Any) -> Entry:
    def timings() -> Iterator[float]:
        env.reset(seed=0)
        observation, rng = env.last()[0], random.Random(0)
        while True:
            action = rng.choice(observation["action_mask"].nonzero()[0].tolist())
            observation, seconds = aec_step(env, action)
            yield seconds

    size = np.prod(env.observation_space(env.possible_agents[0])["observation"].shape)
    return Entry(name, "pettingzoo", int(size), 1, timings())


class NoGame(AECEnv[str, Any, int]):
    """The least that a PettingZoo environment does: it hands out new arrays, of `recall`'s size."""

    def __init__(self) -> None:
        self.possible_agents, self.agent_selection = ["player_0"], "player_0"
        self._cumulative_rewards, self.infos = {"player_0": 0}, {"player_0": {}}
        self.terminations = self.truncations = {"player_0": False}
        self.observation_spaces = trio_v0.env().observation_spaces
        self._values, self._mask = np.zeros(observation_layout().size, "f4"), np.ones(35, "i1")

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        pass

    def step(self, action: int) -> None:
        pass

    def observe(self, agent: str) -> dict[str, Any]:
        return {"observation": self._values.copy(), "action_mask": self._mask.copy()}


def pettingzoo_poker() -> list[Entry]:
    from pettingzoo.classic import leduc_holdem_v4, texas_holdem_v4

    return [
        pettingzoo_entry("Texas Hold'em, no wrappers", texas_holdem_v4.raw_env()),
        pettingzoo_entry("Leduc Hold'em, with its wrappers", leduc_holdem_v4.env()),
        pettingzoo_entry("Leduc Hold'em, no wrappers", leduc_holdem_v4.raw_env()),
    ]


def rlcard_uno() -> Entry:
    import rlcard

    env, rng = rlcard.make("uno", config={"seed": 0}), random.Random(0)

    def timings() -> Iterator[float]:
        state, _ = env.reset()
        while True:
            action = rng.choice(list(state["legal_actions"]))
            started = perf_counter()
            state, _ = env.step(action)
            if env.is_over():
                state, _ = env.reset()
            yield perf_counter() - started

    return Entry("Uno", "rlcard", int(np.prod(env.state_shape[0])), 1, timings())


def openspiel_hanabi() -> Entry:
    """Nobody plays a card, so the deck runs out as in a good game."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, rng = pyspiel.load_game("hanabi", {"players": 3}), random.Random(0)
    observation = make_observation(game)  # fills a NumPy array; observation_tensor() builds a list
    moves = range(game.num_distinct_actions())
    plays = {move for move in moves if "Play" in game.new_initial_state().action_to_string(0, move)}

    def timings() -> Iterator[float]:
        state, action = game.new_initial_state(), None
        while True:
            started = perf_counter()
            if action is not None:
                state.apply_action(action)
            if state.is_terminal():
                state = game.new_initial_state()
            while state.is_chance_node():  # dealing is the environment's work
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), rng.random())[0])
            observation.set_from(state, state.current_player())
            legal = state.legal_actions()
            yield perf_counter() - started
            action = rng.choice([move for move in legal if move not in plays])

    return Entry("Hanabi, 3 players", "open_spiel", game.observation_tensor_size(), 1, timings())


def pgx_leduc(steps: int) -> Entry:
    """`steps` steps in one compiled call, as a learner written in JAX would take them."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make("leduc_holdem"), np.random.default_rng(0)
    step = jax.vmap(auto_reset(env.step, env.init))

    def move(state: Any, given: Any) -> Any:
        preferences, keys = given
        state = step(state, (state.legal_action_mask * preferences).argmax(1), keys)
        return state, (state.observation, state.legal_action_mask)

    play = jax.jit(lambda state, given: jax.lax.scan(move, state, given))

    def timings() -> Iterator[float]:
        key = jax.random.PRNGKey(0)
        state = jax.jit(jax.vmap(env.init))(jax.random.split(key, GAMES))
        while True:
            key, subkey = jax.random.split(key)
            preferences = jax.numpy.asarray(1 + rng.random((steps, GAMES, env.num_actions)))
            given = jax.block_until_ready((preferences, jax.random.split(subkey, (steps, GAMES))))
            started = perf_counter()
            state, _ = jax.block_until_ready(play(state, given))
            yield perf_counter() - started

    name = f"Leduc Hold'em, batch of {GAMES}" + (f", {steps} steps a call" if steps > 1 else "")
    return Entry(name, "pgx", int(np.prod(env.observation_shape)), steps * GAMES, timings())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=0.1, help="for each entry in each round")
    parser.add_argument("--rounds", type=int, default=35, help="the median is reported")
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # before JAX starts its threads
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    hanabi = openspiel_hanabi()
    entries = [*pettingzoo_poker(), rlcard_uno(), hanabi]
    entries += [trio_aec(level, players) for level in ("odds", "recall") for players in (3, 6)]
    entries += [pettingzoo_entry("No game at all: an AEC env's floor", NoGame())]
    entries += [pgx_leduc(1), pgx_leduc(STEPS_IN_A_JAX_LOOP)]
    entries += [trio_batch(level, players) for level in ("odds", "recall") for players in (3, 6)]
    # Taking turns spreads a passing disturbance over all entries.
    rounds = [
        [entry.steps * calls_per_second(entry.timings, args.seconds) for entry in entries]
        for _ in range(args.rounds)
    ]
    rates = dict(zip(entries, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    print("| Game | Library | Observation values | Steps a second | × Hanabi |")
    print("|---|---|--:|--:|--:|")
    for entry, rate in rates.items():
        print(
            f"| {entry.name} | {entry.library} {version(entry.library)} "
            f"| {entry.observation_size:,} | {float(f'{rate:.3g}'):,.0f} "
            f"| {rate / rates[hanabi]:.2f} |"
        )


if __name__ == "__main__":
    main()
