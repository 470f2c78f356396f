"""The `trio-sweep` command: runs over seeds and settings, on local processes or Dask."""

import argparse
import contextlib
import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from trio_env._util.console import plain_errors, printable
from trio_env._util.extras import require
from trio_env._util.signals import patient_stop
from trio_training.command import (
    add_run_arguments,
    offering_to_resume,
    overrides_from,
    with_partner,
)
from trio_training.sweep_plan import Run, plan_runs
from trio_training.train import folder_for


def _train_run(run: Run) -> Any:
    return require("trio_training.run", "train").run(run.config, run.out, resume=True)


def _mean_and_margin(values: Any, lone_margin: Any) -> tuple[Any, Any]:
    """Student's interval across seeds (axis 0). A lone seed keeps its interval over deals."""
    from scipy import stats

    if len(values) == 1:
        return np.array(values[0]), np.array(lone_margin)
    return np.mean(values, 0), stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)


def _summarise(finished: Sequence[Any]) -> dict[str, Any]:
    first = finished[0]
    by_steps = [{point.steps: point for point in one.progress.curve} for one in finished]
    # A run that was extended has one point more, where it first ended.
    steps = [at for at in by_steps[0] if all(at in points for points in by_steps)]
    curves = [[points[at].times_fair_share for at in steps] for points in by_steps]
    mean, margin = _mean_and_margin(curves, [by_steps[0][at].margin95 for at in steps])
    scores = []
    for index, score in enumerate(first.scores):
        by_seed = [one.scores[index].win_rate for one in finished]
        rate, spread = _mean_and_margin(by_seed, (score.ci95[1] - score.ci95[0]) / 2)
        where = {key: getattr(score, key) for key in ("against", "partner", "table", "fair_share")}
        scores.append(
            where | {"by_seed": by_seed, "win_rate": float(rate), "margin95": float(spread)}
        )
    curve = {"steps": steps, "times_fair_share": mean.tolist(), "margin95": margin.tolist()}
    return {"curve": curve, "scores": scores}


def sweep(runs: Sequence[Run], out: Path, workers: int, scheduler: str | None) -> dict[str, Any]:
    from trio_env.arena.workers import map_jobs

    check_run = require("trio_training.run", "train").check_run
    from trio_training.curves import Curve, plot_curves
    from trio_training.run_folder import write_json

    results = map_jobs(_train_run, runs, workers, scheduler, saves_on_interrupt=True)
    trains_here = workers == 1 and scheduler is None
    with contextlib.nullcontext() if trains_here else patient_stop(), contextlib.closing(results):
        for run in runs:
            try:
                check_run(run.config, run.out, resume=True)
            except ValueError as error:
                raise ValueError(f"{run.label}: {error}") from error
        bar = track(results, "training", len(runs), console=Console(stderr=True), transient=True)
        finished = {run.out: result for run, result in bar}
    summary = {
        label: _summarise([finished[run.out] for run in group])
        for label, group in itertools.groupby(runs, lambda run: run.label)
    }
    seeds = list(dict.fromkeys(run.config.seed for run in runs))
    out.mkdir(parents=True, exist_ok=True)
    write_json(out / "sweep.json", {"seeds": seeds, "settings": summary})
    against = ", ".join(dict.fromkeys(run.config.evaluation.against for run in runs))
    plot_curves(
        out / "sweep.png",
        {label: Curve(**one["curve"]) for label, one in summary.items()},
        f"Against {against}: " + (f"mean of {len(seeds)} seeds" if len(seeds) > 1 else "one seed"),
    )
    return summary


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("trio-sweep", description="Train over seeds and settings.")
    parser.add_argument("configs", nargs="+", metavar="CONFIG", help="bundled names or TOML files")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="N", help="default: 0 1 2")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KEY=A,B", help="try each; may be repeated"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_run_arguments(parser, has_seed=False)
    args = parser.parse_args(argv)
    with plain_errors("trio-sweep"):
        from trio_env.arena.workers import usable_cores

        out = folder_for(args.out, "sweep", args.resume)
        if not args.resume and out.exists() and any(out.iterdir()):
            raise ValueError(f"{out} is not empty: add --resume, or choose another --out")
        runs = plan_runs(args.configs, args.vary, args.seeds, overrides_from(args), out.absolute())
        if args.scheduler is not None and args.workers is not None:
            warnings.warn("--workers has no effect with --scheduler", stacklevel=1)
        workers = min(usable_cores(), len(runs)) if args.workers is None else args.workers
        with offering_to_resume("trio-sweep", argv, args, out):
            summary = sweep(runs, out, workers, args.scheduler)
        for label, one in summary.items():
            for score in one["scores"]:
                line = f"{label}: wins {score['win_rate']:.1%} ± {score['margin95']:.1%} against "
                line += f"{score['against']} on {score['table']}{with_partner(score['partner'])}"
                print(printable(line))
        print(f"Saved {printable(str(out / 'sweep.png'))}")
