"""Steps a second of Trio and of other card-game environments, in one run on one core.

    pip install . "pettingzoo[classic]" rlcard open_spiel pgx
    python benchmarks/side_by_side.py

All play at random and produce an observation and the legal moves at every step. The clock runs
during the environment's calls, resets included, and stops while a move is chosen.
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

from trio_env import BatchEnv, trio_v0
from trio_env.cli.bench import aec_timings, batch_timings, calls_per_second, random_actions

GAMES = 1024


class Entry(NamedTuple):
    name: str
    library: str
    observation_size: int
    games: int
    timings: Iterator[float]


def aec_entry(name: str, library: str, env: Any) -> Entry:
    size = np.prod(env.observation_space(env.possible_agents[0])["observation"].shape)
    return Entry(name, library, int(size), 1, aec_timings(env))


def trio_batch() -> Entry:
    batch = BatchEnv(GAMES)
    name = f"Trio, `BatchEnv({GAMES})`"
    return Entry(name, "trio-env", batch.layout.size, GAMES, batch_timings(batch))


def pettingzoo_poker() -> list[Entry]:
    from pettingzoo.classic import leduc_holdem_v4, texas_holdem_v4

    return [
        aec_entry("Leduc Hold'em", "pettingzoo", leduc_holdem_v4.env()),
        aec_entry("Texas Hold'em", "pettingzoo", texas_holdem_v4.env()),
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
    import pyspiel

    game, rng = pyspiel.load_game("hanabi", {"players": 3}), random.Random(0)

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
            state.observation_tensor()
            legal = state.legal_actions()
            yield perf_counter() - started
            action = rng.choice(legal)

    return Entry("Hanabi, 3 players", "open_spiel", game.observation_tensor_size(), 1, timings())


def pgx_leduc() -> Entry:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, rng = pgx.make("leduc_holdem"), np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    def timings() -> Iterator[float]:
        key = jax.random.PRNGKey(0)
        state = jax.jit(jax.vmap(env.init))(jax.random.split(key, GAMES))
        while True:
            key, subkey = jax.random.split(key)
            actions = jax.numpy.asarray(random_actions(np.asarray(state.legal_action_mask), rng))
            inputs = jax.block_until_ready((actions, jax.random.split(subkey, GAMES)))
            started = perf_counter()
            state = jax.block_until_ready(step(state, *inputs))
            yield perf_counter() - started

    size = int(np.prod(env.observation_shape))
    return Entry(f"Leduc Hold'em, batch of {GAMES}", "pgx", size, GAMES, timings())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=0.1, help="for each entry in each round")
    parser.add_argument("--rounds", type=int, default=35, help="the median is reported")
    args = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # before JAX starts its threads
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    aec, batch = aec_entry("Trio, `trio_v0.env()`", "trio-env", trio_v0.env()), trio_batch()
    (leduc, texas), hanabi, pgx = pettingzoo_poker(), openspiel_hanabi(), pgx_leduc()
    entries = [texas, leduc, rlcard_uno(), hanabi, aec, pgx, batch]
    # Taking turns spreads a passing disturbance over all entries.
    rounds = [
        [entry.games * calls_per_second(entry.timings, args.seconds) for entry in entries]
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
    print(f"\nThe AEC env does {rates[aec] / rates[leduc]:.1f} times PettingZoo's Leduc, ", end="")
    print(f"and the batch {rates[batch] / rates[pgx]:.2f} times Pgx's.")


if __name__ == "__main__":
    main()
