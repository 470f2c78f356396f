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
from collections.abc import Iterator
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
EVALUATION = ("eval", "champion", "--against", "bayes")


def rate(timings: Iterator[float], seconds: float, games: int = 1) -> float:
    return games * statistics.median(calls_per_second(timings, seconds / 3) for _ in range(3))


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}"


def print_header(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def levels_and_players(seconds: float) -> None:
    columns = [f"{front}, {n} players" for front in ("AEC", "Batch") for n in (3, 6)]
    print_header("Steps a second by level", "Level", "Floats", *columns)
    for level in ("table", "recall", "belief", "odds"):
        envs = [trio_v0.env(num_players, observation=level) for num_players in (3, 6)]
        batches = [BatchEnv(1024, num_players, observation=level) for num_players in (3, 6)]
        rates = [rate(aec_timings(env), seconds) for env in envs]
        rates += [rate(batch_timings(batch), seconds, 1024) for batch in batches]
        print_row(f"`{level}`", f"{observation_layout(level).size:,}", *map(rounded, rates))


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
        floor = 1e9 / rate(zeroing_timings(games), seconds, games)
        one, two = (
            1e9 / rate(batch_timings(BatchEnv(games, threads=threads)), seconds, games)
            for threads in (1, 2)
        )
        times = (f"{time:.0f}" for time in (one, floor, one - floor, two))
        print_row(f"{games:,}", *times, f"{one / two:.2f}×")


def turns() -> None:
    """Every player shows both ends of their own hand, so no game ends."""
    env, batch = trio_v0.env(max_turns=20_000), BatchEnv(256, max_turns=20_000)
    env.reset(seed=0)
    batch.reset(seed=0)
    both_ends = [np.full(256, action) for action in (0, 1)]
    aec_times, view_times, batch_times = [], [], []
    for move in range(2 * 10_200):
        started = perf_counter()
        env.step(move % 2)
        env.last()
        stepped = perf_counter()
        env.view(env.agent_selection)
        view_times.append(perf_counter() - stepped)
        aec_times.append(stepped - started)
    for move in range(2 * 10_200):
        started = perf_counter()
        batch.step(both_ends[move % 2])
        batch_times.append((perf_counter() - started) / 256)
    columns = {"AEC env": aec_times, "`view()`": view_times, "`BatchEnv(256)`": batch_times}
    print_header("Nanoseconds a step by turn", "From turn", *columns)
    for turn in (10, 1000, 10_000):
        window = slice(2 * turn, 2 * turn + 400)
        medians = (statistics.median(times[window]) for times in columns.values())
        print_row(f"{turn:,}", *(rounded(1e9 * median) for median in medians))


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
