"""Which kernels the time of each path goes to, by Python's profiler.

    pip install ".[sb3]"
    python benchmarks/where_time_goes.py

The profiler slows Python and not the kernels, so Python's share comes out somewhat too large.
"""

import argparse
import cProfile
import io
import statistics
import sys
from collections import Counter
from time import perf_counter
from types import CodeType

import numpy as np
from numba.extending import is_jitted
from timed_jobs import Job, arena_games, batch_moves, batch_steps

SMALLEST_SHARE = 0.03


def batch(players: int, level: str) -> Job:
    np.save(moves := io.BytesIO(), batch_moves(players))
    return batch_steps(players, level, io.BytesIO(moves.getvalue()))


def sb3_steps(players: int) -> Job:
    from trio_env.toolkits.sb3 import TrioVecEnv

    env, moves, rng = TrioVecEnv(256, players, seed=0), [], np.random.default_rng(0)
    env.reset()
    for _ in range(50):
        moves.append((env.action_masks() * (1 + rng.random((256, 35)))).argmax(1))
        env.step(moves[-1])

    def job() -> int:
        env.seed(0)
        env.reset()
        for actions in moves:
            env.env_method("action_masks")
            env.step(actions)
        return 256 * len(moves)

    return job


def kernel_names() -> dict[CodeType, str]:
    return {
        one.py_func.__code__: f"{one.__module__.removeprefix('trio_env.')}.{one.__name__}"
        for name, module in sys.modules.items()
        if name.startswith("trio_env.")
        for one in vars(module).values()
        if is_jitted(one)
    }


def time_and_shares(job: Job, rounds: int) -> tuple[float, Counter[str]]:
    """The seconds for one step or game, and each kernel's share of them."""
    count, totals, parts = job(), [], []
    for _ in range(rounds):
        started = perf_counter()
        job()
        totals.append(perf_counter() - started)
        with cProfile.Profile() as profile:
            job()
        spent = {entry.code: entry.inlinetime for entry in profile.getstats()}
        parts.append({code: seconds / sum(spent.values()) for code, seconds in spent.items()})
    shares = {
        name: statistics.median(part.get(code, 0.0) for part in parts)
        for code, name in kernel_names().items()
    }
    return statistics.median(totals) / count, Counter(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    paths = {
        "`BatchEnv(1024)` on `recall`, a step": lambda players: batch(players, "recall"),
        "`BatchEnv(1024)` on `belief`, a step": lambda players: batch(players, "belief"),
        "`BatchEnv(1024)` on `odds`, a step": lambda players: batch(players, "odds"),
        "`TrioVecEnv(256)` against `memory`, a step": sb3_steps,
        "`bayes` against `bayes`, a game": lambda players: arena_games(players, "bayes"),
        "`champion-v1` against `bayes`, a game": lambda players: arena_games(
            players, "champion-v1"
        ),
    }
    print("| Path | Players | µs | Python and NumPy | The largest kernels |\n|---|--:|--:|--:|---|")
    for name, make in paths.items():
        for players in (3, 6):
            seconds, shares = time_and_shares(make(players), rounds)
            largest = [f"`{k}` {s:.0%}" for k, s in shares.most_common() if s >= SMALLEST_SHARE]
            figures = f"{players} | {1e6 * seconds:,.2f} | {1 - shares.total():.0%}"
            print(f"| {name} | {figures} | {', '.join(largest)} |", flush=True)


if __name__ == "__main__":
    main()
