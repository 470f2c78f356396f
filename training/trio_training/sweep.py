"""The `trio-sweep` command: runs over seeds and settings, on local processes or Dask."""

import argparse
import contextlib
import itertools
import types
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import track

from trio_env._util.console import as_argument, plain_errors, printable
from trio_env._util.extras import require
from trio_env._util.figures import interval, remarks
from trio_env._util.processes import map_jobs, usable_cores
from trio_env._util.signals import patient_stop
from trio_training.command import (
    add_run_arguments,
    offering_to_resume,
    overrides_from,
    with_partner,
)
from trio_training.sweep_plan import Run, plan_runs
from trio_training.train import folder_for, refuse_torchrun

_FINAL_SEED = 0  # all runs are scored on the same deals, which are the default of `trio compare`
_COMPARISONS = "comparisons"


def _train_run(run: Run) -> Any:
    train = require("trio_training.run", "train").run
    return train(run.config, run.out, resume=True, final_seed=_FINAL_SEED)


def sweep(runs: Sequence[Run], out: Path, workers: int, scheduler: str | None) -> dict[str, Any]:
    check_run = require("trio_training.run", "train").check_run
    from trio_env.arena.reports.curves import Curve
    from trio_training.curves import plot_curves
    from trio_training.run_folder import write_json
    from trio_training.sweep_summary import summarise, write_comparisons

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
    by_label = {
        label: [finished[run.out] for run in group]
        for label, group in itertools.groupby(runs, lambda run: run.label)
    }
    summary = {label: summarise(group) for label, group in by_label.items()}
    seeds = list(dict.fromkeys(run.config.seed for run in runs))
    out.mkdir(parents=True, exist_ok=True)
    write_json(out / "sweep.json", {"seeds": seeds, "settings": summary})
    against = ", ".join(dict.fromkeys(run.config.evaluation.against for run in runs))
    plot_curves(
        out / "sweep.png",
        {label: Curve(**one["curve"]) for label, one in summary.items()},
        f"Against {against}: " + (f"mean of {len(seeds)} seeds" if len(seeds) > 1 else "one seed"),
    )
    write_comparisons(by_label, out / _COMPARISONS)
    return summary


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("trio-sweep", description="Train over seeds and settings.")
    parser.add_argument("configs", nargs="+", metavar="CONFIG", help="bundled names or TOML files")
    parser.add_argument("--seeds", type=int, nargs="+", metavar="N", help="default: 0 1 2")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KEY=A,B", help="try each; may be repeated"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="default: every usable core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_run_arguments(parser, has_seed=False)
    args = parser.parse_args(argv)
    with plain_errors("trio-sweep"):
        refuse_torchrun()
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
                line = (
                    f"{label}: wins {score['win_rate']:.1%} "
                    f"(95% interval {interval(score['ci95'])}) against {score['against']} on "
                    f"{score['table']}{with_partner(score['partner'])}"
                )
                print(printable(line + remarks(types.SimpleNamespace(**score))))
        print(f"Saved {printable(as_argument(out / 'sweep.png'))}")
        if (out / _COMPARISONS).exists():
            print(f"Compared the settings in {printable(as_argument(out / _COMPARISONS))}")
