"""The `trio-train` command. torch is imported only once the config has been accepted."""

import argparse
import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.progress import TextColumn, TimeElapsedColumn

from trio_env._util.console import (
    as_argument,
    plain_errors,
    printable,
    saying_when_compiling,
    shell_command,
)
from trio_env._util.extras import require
from trio_env._util.figures import interval, remarks
from trio_training.config import Config
from trio_training.config_sources import bundled_configs
from trio_training.train import launch

if TYPE_CHECKING:
    from trio_training.checkpoints import Progress
    from trio_training.group import Group
    from trio_training.run import Finished


def add_run_arguments(parser: argparse.ArgumentParser, has_seed: bool = True) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write (default: a new folder in runs/)"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a setting, as in --set ppo.learning_rate=3e-4; may be repeated",
    )
    parser.add_argument(
        "--steps", metavar="N", help="short for --set steps=N; with --resume, the new total"
    )
    if has_seed:
        parser.add_argument("--seed", metavar="N", help="short for --set seed=N")
    parser.add_argument("--resume", action="store_true", help="go on with the work in --out")


def overrides_from(args: argparse.Namespace) -> list[str]:
    given = {"steps": args.steps, "seed": getattr(args, "seed", None)}
    return [*args.set, *(f"{key}={value}" for key, value in given.items() if value is not None)]


@contextlib.contextmanager
def offering_to_resume(
    program: str, argv: Sequence[str] | None, args: argparse.Namespace, out: Path
) -> Iterator[None]:
    """If the work is cut short, say how to repeat this very command so that it goes on."""
    try:
        yield
    except (KeyboardInterrupt, OSError) as stop:
        added: list[object] = ["--resume"] * (not args.resume)
        added += ["--out", out] * (args.out is None)
        words = list(sys.argv[1:] if argv is None else argv)
        end = words.index("--") if "--" in words else len(words)  # what follows it is no option
        stop.__notes__ = [
            f"To go on: {shell_command([program, *words[:end], *added, *words[end:]])}"
        ]
        raise


def with_partner(partner: str | None) -> str:
    return "" if partner is None else f" with the partner {printable(partner)}"


def train_with_progress_bar(
    config: Config, out: Path, group: "Group | None" = None, *, resume: bool
) -> "Finished":
    run = require("trio_training.run", "train").run
    console = Console(stderr=True, markup=False, highlight=False)
    columns = (*ProgressBar.get_default_columns(), TimeElapsedColumn())
    bar = ProgressBar(*columns, TextColumn("{task.fields[speed]}"), console=console, transient=True)
    task, shown = bar.add_task("training", total=config.steps, speed=""), 0

    def report(progress: "Progress") -> None:
        nonlocal shown
        speed = f"{progress.steps / progress.seconds:,.0f} steps/s" if progress.seconds else ""
        finished = progress.steps >= config.steps
        bar.update(task, completed=progress.steps, speed=speed)
        for point in progress.curve[shown:]:
            console.print(
                f"{point.steps:>12,} steps: {point.times_fair_share:.2f} ± {point.margin95:.2f} "
                f"× fair share against {printable(config.evaluation.against)}"
                + (f"; {point.truncated:.1%} of the games were cut off" if point.truncated else "")
            )
        shown = len(progress.curve)
        if finished:
            bar.update(task, description="final evaluation", total=None)

    with saying_when_compiling(), bar:
        finished: Finished = run(config, out, resume, report, group)
    steps, seconds = finished.progress.steps, finished.progress.seconds
    speed = f" ({steps / seconds:,.0f} a second)" if seconds else ""
    print(f"Trained {steps:,} steps in {seconds:,.0f} s{speed}.")
    for score in finished.scores:
        print(
            f"  against {printable(score.against):<10} on {score.table}"
            f"{with_partner(score.partner)}: wins {score.win_rate:6.1%} "
            f"(95% interval {interval(score.ci95)}), {score.win_rate / score.fair_share:.2f} "
            f"× fair share{remarks(score)}"
        )
    print(f"Saved {printable(as_argument(finished.agent))}")
    return finished


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("trio-train", description="Train a policy for Trio with PPO.")
    parser.add_argument(
        "config",
        nargs="?",
        help=f"a TOML file, or one of {', '.join(bundled_configs())}; --resume needs none",
    )
    add_run_arguments(parser)
    args = parser.parse_args(argv)
    if args.config is None and not args.resume:
        parser.error(f"give a config: a TOML file, or one of {', '.join(bundled_configs())}")
    with plain_errors("trio-train"):
        lead = functools.partial(train_with_progress_bar, resume=args.resume)
        launch(args.config, overrides_from(args), args.out, args.resume, lead)
