"""This version's speed beside another's, on the paths that learners use.

    git worktree add ../other 1eff6e9
    pip install ".[train]" psutil open_spiel
    python benchmarks/against_checkout.py ../other

Both versions run on this interpreter and its packages. They take turns, and each figure is the
median of its rounds. Training, threads and the first run get two cores, and all else one. Those
three and Hanabi are timed by the clock, so they need a quiet machine. Other rates are for a second
of CPU time.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

PARTS = (
    *("steps", "learners", "threads", "hanabi"),
    *("arena", "calls", "share", "first-run", "training"),
)
HERE = Path(__file__).resolve().parent
PLAYERS = (3, 6)
TRAINING_STEPS = 262_144


class Version:
    """An interpreter that imports one checkout, kept running."""

    def __init__(self, checkout: Path, folder: str, cores: int = 1) -> None:
        self._path, self.folder = f"{checkout}{os.pathsep}{checkout / 'training'}", folder
        self.quick = str(checkout / "configs" / "quick.toml")  # by name, it is the installed one
        self._worker = self.start([str(HERE / "timed_jobs.py")], cores, stdin=subprocess.PIPE)
        if not Path(found := self.ask("where")).is_relative_to(checkout):
            sys.exit(f"Python imports {found}, and not the trio_env in {checkout}")

    def start(
        self, arguments: list[str], cores: int = 1, cache: str | None = None, **options: Any
    ) -> psutil.Popen:
        variables = {"PYTHONPATH": self._path} | ({"NUMBA_CACHE_DIR": cache} if cache else {})
        options |= {"cwd": self.folder, "env": os.environ | variables, "stdout": subprocess.PIPE}
        child = psutil.Popen([sys.executable, *arguments], text=True, **options)
        if hasattr(child, "cpu_affinity"):
            child.cpu_affinity(child.cpu_affinity()[-cores:])
        return child

    def ask(self, *request: Any) -> Any:
        print(json.dumps(request), file=self._worker.stdin, flush=True)
        return json.loads(self._worker.stdout.readline())

    def close(self) -> None:
        self._worker.communicate()


def output_of(child: psutil.Popen) -> str:
    printed, errors = child.communicate()
    if child.returncode:
        sys.exit(errors)
    return str(printed)


def first_run_seconds(version: Version, players: int) -> float:
    words = f"-m trio_env.cli.main eval champion --against bayes --players {players}".split()
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        output_of(version.start(words, cores=2, cache=cache, stderr=subprocess.PIPE))
        return time.perf_counter() - started


def training(version: Version, players: int, steps: int = TRAINING_STEPS) -> tuple[float, float]:
    """The steps a second that it reports, and the most gigabytes that its processes held."""
    words = ["-c", "from trio_training.command import main; main()", version.quick]
    words += [f'--set=tables=["simple-{players}"]', "--set=evaluation.final_deals=10"]
    words += [f"--steps={steps}"]
    with tempfile.TemporaryDirectory() as folder:
        child = version.start([*words, f"--out={folder}/run"], cores=2, stderr=subprocess.PIPE)
        most = 0
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                family = (child, *child.children(recursive=True))
                most = max(most, sum(process.memory_info().rss for process in family))
            time.sleep(0.25)
        (speed,) = re.findall(r"\(([\d,]+) a second", output_of(child))
    return float(speed.replace(",", "")), most / 1e9


def medians(rounds: int, *measures: Callable[[], Any]) -> Any:
    return np.median([[measure() for measure in measures] for _ in range(rounds)], axis=0)


Row = tuple[Any, ...]  # what, the figure that it is compared with or None, and this version's


def rows_of(part: str, other: Version, this: Version, players: int, args: Any) -> Iterator[Row]:
    def rates(job: str, *arguments: Any) -> Any:
        timings = (partial(one.ask, "rate", job, players, *arguments) for one in (other, this))
        return medians(args.rounds, *timings)

    if part == "steps":
        with tempfile.TemporaryDirectory() as folder:
            np.save(moves := f"{folder}/moves.npy", this.ask("batch_moves", players))
            for level in ("odds", "belief", "recall"):
                yield f"`BatchEnv(1024)` on `{level}`, steps/s", *rates("batch_steps", level, moves)
                yield f"AEC env on `{level}`, steps/s", *rates("aec_steps", level)
    elif part == "learners":
        for rival, games in (("memory", 8), ("memory", 256), ("champion-v2", 256)):
            name = f"`TrioVecEnv({games})` against `{rival}`, steps/s"
            yield name, *rates("vec_env_steps", rival, games)
        yield "`Trio-v0` against `memory`, steps/s", *rates("gymnasium_steps")
        for level in ("odds", "recall"):
            yield (
                f"`TrajectoryCollector(256)` on `{level}`, moves/s",
                *rates("collected_moves", level),
            )
    elif part == "threads":
        with contextlib.closing(Version(HERE.parent, this.folder, cores=2)) as two_cores:
            for rival, games in (("bayes", 4096), ("memory", 4096), ("bayes", 256), ("bayes", 8)):
                job = partial(
                    two_cores.ask, "rate_by_clock", "vec_env_steps", players, rival, games
                )
                name = f"`TrioVecEnv({games})` against `{rival}`, one thread and two, steps/s"
                yield name, *medians(args.rounds, partial(job, 1), partial(job, 2))
    elif part == "hanabi":
        hanabi, aec, batch = medians(5 * args.rounds, partial(this.ask, "beside_hanabi", players))[
            0
        ]
        yield "Hanabi, and the AEC env on `recall`, steps/s", hanabi, aec
        yield "Hanabi, and `BatchEnv(1024)` on `recall`, steps/s", hanabi, batch
    elif part == "arena":
        for agent in ("bayes", "champion-v1", "champion-v2"):
            yield f"Arena, `{agent}` against `bayes`, games/s", *rates("arena_games", agent)
    elif part == "calls":
        yield "`belief(view, exact=False)`, calls/s", *rates("single_calls", "belief")
        yield "`bayes.act(view)`, calls/s", *rates("single_calls", "act")
    elif part == "share":
        shares = [this.ask("share_of_training", players) for _ in range(args.long_rounds)]
        yield "`TrioVecEnv(256)`, % of MaskablePPO's time", None, 100 * statistics.median(shares)
    elif part == "first-run":
        runs = (partial(first_run_seconds, version, players) for version in (other, this))
        yield "A first `trio eval champion --against bayes`, s", *medians(args.long_rounds, *runs)
    else:
        for version in (other, this) if players == PLAYERS[0] else ():
            training(version, players, steps=1)  # compiles
        trainings = (partial(training, version, players) for version in (other, this))
        speeds, gigabytes = medians(args.long_rounds, *trainings).T
        yield "`trio-train quick`, steps/s", *speeds
        yield "`trio-train quick`, GB", *gigabytes


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="a folder with the other version's source")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--long-rounds", type=int, default=3, help="for training and first runs")
    args = parser.parse_args()
    print("| What | Players | The other | This | Ratio |\n|---|--:|--:|--:|--:|")
    with (
        tempfile.TemporaryDirectory() as folder,  # from here neither can import the other's code
        contextlib.closing(Version(args.checkout.resolve(), folder)) as other,
        contextlib.closing(Version(HERE.parent, folder)) as this,
    ):
        for part in args.only:
            rows = [(row, n) for n in PLAYERS for row in rows_of(part, other, this, n, args)]
            for (name, theirs, ours), players in sorted(rows, key=lambda row: row[0][0]):
                before, ratio = (rounded(theirs), f"{ours / theirs:.2f}") if theirs else ("", "")
                print(f"| {name} | {players} | {before} | {rounded(ours)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
