"""The `trio-sweep` command: runs over seeds and settings, on local processes or Dask."""

import argparse
import itertools
import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track

from trio_env.cli.common import plain_errors, printable
from trio_env.extras import require
from trio_env.files import write_whole
from trio_training.command import add_run_arguments, folder_from, overrides_from
from trio_training.config import Config, load_config

MAX_RUNS = 10_000
_ONE_CORE = ("workers=1", "threads=1")  # the sweep itself fills the cores


class Run(NamedTuple):
    label: str
    config: Config
    out: Path


def plan_runs(
    sources: Sequence[str],
    varied: Sequence[str],
    seeds: Sequence[int],
    fixed: Sequence[str],
    out: Path,
) -> list[Run]:
    """Every config with every combination of the varied settings, on every seed."""
    axes = []
    for axis in varied:
        key, equals, values = axis.partition("=")
        if not equals:
            raise ValueError(f"--vary looks like ppo.epochs=1,2, not {axis!r}")
        axes.append([f"{key}={value.strip()}" for value in values.split(",")])
    if len(sources) * len(seeds) * math.prod(map(len, axes)) > MAX_RUNS:
        raise ValueError(f"a sweep may have at most {MAX_RUNS:,} runs")
    runs = []
    for source, *choices in itertools.product(sources, *axes):
        label = " ".join([Path(source).stem, *choices])
        for seed in seeds:
            config = load_config(source, [*_ONE_CORE, *fixed, *choices, f"seed={seed}"])
            runs.append(Run(label, config, out / re.sub(r"[^\w.=-]", "_", label) / f"seed-{seed}"))
    if len({run.out for run in runs}) < len(runs):
        raise ValueError("two runs would share a folder: repeat no config name, value or seed")
    return runs


def _train_run(run: Run) -> Any:
    return require("trio_training.train", "train").train(run.config, run.out, resume=True)


def _mean_and_margin(values: Any, lone_margin: Any) -> tuple[Any, Any]:
    """Student's interval across seeds (axis 0). A lone seed keeps its interval over deals."""
    from scipy import stats

    if len(values) == 1:
        return np.array(values[0]), np.array(lone_margin)
    return np.mean(values, 0), stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)


def _summarise(finished: Sequence[Any]) -> dict[str, Any]:
    first = finished[0]
    curves = [[point.times_fair_share for point in one.progress.curve] for one in finished]
    mean, margin = _mean_and_margin(curves, [point.margin95 for point in first.progress.curve])
    scores = []
    for index, score in enumerate(first.scores):
        by_seed = [one.scores[index].win_rate for one in finished]
        rate, spread = _mean_and_margin(by_seed, (score.ci95[1] - score.ci95[0]) / 2)
        where = {"against": score.against, "table": score.table, "fair_share": score.fair_share}
        scores.append(
            where | {"by_seed": by_seed, "win_rate": float(rate), "margin95": float(spread)}
        )
    steps = [point.steps for point in first.progress.curve]
    curve = {"steps": steps, "times_fair_share": mean.tolist(), "margin95": margin.tolist()}
    return {"curve": curve, "scores": scores}


def sweep(runs: Sequence[Run], out: Path, workers: int, scheduler: str | None) -> dict[str, Any]:
    from trio_env.arena.workers import map_jobs

    curves = require("trio_training.curves", "train")
    results = map_jobs(_train_run, runs, workers, scheduler)
    bar = track(results, "training", len(runs), console=Console(stderr=True), transient=True)
    finished = {run.out: result for run, result in bar}
    summary = {
        label: _summarise([finished[run.out] for run in group])
        for label, group in itertools.groupby(runs, lambda run: run.label)
    }
    seeds = list(dict.fromkeys(run.config.seed for run in runs))
    out.mkdir(parents=True, exist_ok=True)
    stored = {"format_version": 1, "seeds": seeds, "settings": summary}
    write_whole(out / "sweep.json", json.dumps(stored, indent=1).encode())
    against = ", ".join(dict.fromkeys(run.config.evaluation.against for run in runs))
    curves.plot_curves(
        out / "sweep.png",
        {label: curves.Curve(**one["curve"]) for label, one in summary.items()},
        f"Against {against}: " + (f"mean of {len(seeds)} seeds" if len(seeds) > 1 else "one seed"),
    )
    return summary


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("trio-sweep", description="Train over seeds and settings.")
    parser.add_argument("configs", nargs="+", metavar="CONFIG", help="bundled names or TOML files")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], metavar="N")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KEY=A,B", help="try each; may be repeated"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_run_arguments(parser, has_seed=False)
    args = parser.parse_args(argv)
    with plain_errors("trio-sweep"):
        from trio_env.arena.workers import usable_cores

        out = folder_from(args, "sweep")
        if not args.resume and out.exists() and any(out.iterdir()):
            raise ValueError(f"{out} is not empty: add --resume, or choose another --out")
        runs = plan_runs(args.configs, args.vary, args.seeds, overrides_from(args), out.absolute())
        workers = min(usable_cores(), len(runs)) if args.workers is None else args.workers
        try:
            summary = sweep(runs, out, workers, args.scheduler)
        except KeyboardInterrupt as stop:
            stop.__notes__ = [f"To go on, repeat the command with --resume --out {out}"]
            raise
        for label, one in summary.items():
            for score in one["scores"]:
                line = f"{label}: wins {score['win_rate']:.1%} ± {score['margin95']:.1%} against "
                print(printable(f"{line}{score['against']} on {score['table']}"))
        print(f"Saved {printable(str(out / 'sweep.png'))}")
