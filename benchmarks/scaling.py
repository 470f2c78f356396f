"""How Trio's speed depends on level, players, batch size, threads and turn, and its start-up time.

python benchmarks/scaling.py
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from time import perf_counter

import numpy as np

from trio_env import BatchEnv, observation_layout, trio_v0
from trio_env.cli.bench import aec_timings, batch_timings, calls_per_second

FIRST_STEP = """
from trio_env import trio_v0
env = trio_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
FIRST_BATCH_STEP = """
from trio_env import BatchEnv
batch = BatchEnv(1024)
batch.step(batch.reset(seed=0).action_mask.argmax(axis=1))
"""
ROUNDS = 7
EVALUATION = ("eval", "champion", "--against", "bayes")


def rates(series: list[Iterator[float]], seconds: float) -> list[float]:
    """Calls a second. The series take turns, which spreads a passing disturbance over all."""
    rounds = [[calls_per_second(one, seconds / ROUNDS) for one in series] for _ in range(ROUNDS)]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}"


def print_header(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def levels_and_players(seconds: float) -> None:
    columns = [f"{env}, {n} players" for env in ("AEC", "Batch") for n in (3, 6)]
    print_header("Steps a second by level", "Level", "Floats", *columns)
    levels, series = ("table", "recall", "belief", "odds"), []
    for level in levels:
        series += [aec_timings(trio_v0.env(n, observation=level)) for n in (3, 6)]
        series += [batch_timings(BatchEnv(1024, n, observation=level)) for n in (3, 6)]
    table = np.reshape(rates(series, seconds), (len(levels), -1)) * [1, 1, 1024, 1024]
    for level, row in zip(levels, table, strict=True):
        print_row(f"`{level}`", f"{observation_layout(level).size:,}", *map(rounded, row))


def zeroing_timings(games: int) -> Iterator[float]:
    """Only writing the observation bytes, into two arrays in turn as the batch does."""
    shape = (games, 4 * observation_layout().size)
    for array in itertools.cycle([np.empty(shape, np.uint8) for _ in range(2)]):
        started = perf_counter()
        array.fill(0)
        yield perf_counter() - started


def batch_sizes(seconds: float) -> None:
    columns = "One thread", "Bytes only", "Beyond the bytes", "Two threads", "Gain"
    print_header("Nanoseconds a step by batch size", "Games", *columns)
    for games in (1024, 10_000, 100_000):
        batches = [batch_timings(BatchEnv(games, threads=threads)) for threads in (1, 2)]
        floor, one, two = 1e9 / games / np.array(rates([zeroing_timings(games), *batches], seconds))
        times = (f"{time:.0f}" for time in (one, floor, one - floor, two))
        print_row(f"{games:,}", *times, f"{one / two:.2f}×")


def endless_timings(turn: int) -> list[Iterator[float]]:
    """From `turn` on. Every player shows both ends of their own hand, so no game ends."""
    env, viewed = trio_v0.env(max_turns=10**6), trio_v0.env(max_turns=10**6)
    batch, both_ends = BatchEnv(256, max_turns=10**6), np.arange(2).repeat(256).reshape(2, -1)
    for one in (env, viewed, batch):
        one.reset(seed=0)

    def timings(step: Callable[[int], object]) -> Iterator[float]:
        for move in itertools.count():
            started = perf_counter()
            step(move % 2)
            if move >= 2 * turn:
                yield perf_counter() - started

    return [
        timings(lambda end: (env.step(end), env.last())),
        timings(lambda end: (viewed.step(end), viewed.view("player_0"))),
        timings(lambda end: batch.step(both_ends[end])),
    ]


def turns() -> None:
    firsts = 10, 1000, 10_000
    series = [timings for turn in firsts for timings in endless_timings(turn)]
    rounds = [[statistics.median(itertools.islice(one, 20)) for one in series] for _ in range(20)]
    table = np.median(rounds, axis=0).reshape(len(firsts), -1) * 1e9 / [1, 1, 256]
    columns = "AEC env with `last()`", "With `view()`", "`BatchEnv(256)`"
    print_header("Nanoseconds a step by turn", "From turn", *columns)
    for turn, row in zip(firsts, table, strict=True):
        print_row(f"{turn:,}", *map(rounded, row))


def seconds_to_run(arguments: list[str], cache: str) -> float:
    started, variables = perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)
    return perf_counter() - started


def start_up() -> None:
    print_header("Seconds for a new interpreter", "Up to", "First run", "Later runs")
    for name, arguments in {
        "the AEC env's first step": ["-c", FIRST_STEP],
        "the batch's first step": ["-c", FIRST_BATCH_STEP],
        "the end of `trio eval champion --against bayes`": ["-m", "trio_env.cli.main", *EVALUATION],
        "the end of `trio --help`": ["-m", "trio_env.cli.main", "--help"],
    }.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (seconds_to_run(arguments, cache) for _ in range(4))
        print_row(name, f"{cold:.2f}", f"{statistics.median(warm):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=1.2, help="for each rate")
    parser.add_argument("--only", choices=("levels", "sizes", "turns", "start-up"))
    args = parser.parse_args()
    for name, measure in {
        "levels": lambda: levels_and_players(args.seconds),
        "sizes": lambda: batch_sizes(args.seconds),
        "turns": turns,
        "start-up": start_up,
    }.items():
        if args.only in (None, name):
            measure()


if __name__ == "__main__":
    main()
