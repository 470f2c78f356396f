"""The `trio-fit` command."""

import argparse
import functools
import importlib
import itertools
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console
from rich.progress import Progress

from trio_env import TABLES, Settings
from trio_env._util.checks import check_int
from trio_env._util.console import plain_errors, printable, saying_when_compiling
from trio_env._util.extras import require
from trio_env._util.files import replacing, user_path

if TYPE_CHECKING:
    import numpy as np

    from trio_env.records import GameRecord

MAX_GAMES, MAX_EPOCHS = 2_000_000, 100


class _Model(NamedTuple):
    module: str  # in this package, with KIND, DEFAULT_TABLES, UNUSABLE and three functions
    summary: str
    games: int
    epochs: int
    games_in_lineup: int = 200


_MODELS = {
    "reading": _Model("reading", "what choices hint at; by default in many styles", 150_000, 2, 50),
    "win-probability": _Model("winning", "the chance of winning; by default champions'", 64_000, 2),
    "game-length": _Model("game_length", "when a game ends; by default champions'", 32_000, 2),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "trio-fit", description="Fit a model on games of agents, or on recorded ones."
    )
    parser.set_defaults(also=None, start=None)
    commands = parser.add_subparsers(title="models", dest="model", required=True)
    for name, model in _MODELS.items():
        command = commands.add_parser(name, help=model.summary, description=model.summary)
        add = command.add_argument
        add("agents", nargs="*", metavar="AGENT", help="each seat draws one of these agents")
        if name == "reading":
            add("--also", nargs="+", metavar="AGENT", help="these join the default players")
            add("--start", metavar="READER", help="go on from this reader, such as reading-v1")
        add("--records", type=Path, metavar="FILE", help="fit on these games instead")
        add("--out", type=Path, required=True, metavar="FILE", help="a new file for the model")
        add("--tables", nargs="+", metavar="TABLE", help="(default: the 16, or all in the file)")
        add("--games", type=int, metavar="N", help=f"(default: {model.games:,}, or the file's)")
        add("--epochs", type=int, default=model.epochs, metavar="N", help="(default: %(default)s)")
        add("--seed", type=int, default=0, metavar="S", help="(default: %(default)s)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    with plain_errors("trio-fit"):
        _check(args)
        torch = require("torch", "train")
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # more gain little on layers this small, and change the result
        try:
            with saying_when_compiling():
                _fit(args)
        finally:
            torch.set_num_threads(threads)


def _check(args: argparse.Namespace) -> None:
    if args.agents and args.records:
        raise ValueError("give agents or --records, not both")
    if args.also and (args.agents or args.records):
        raise ValueError("--also adds to the default players, so give no other agents or --records")
    if args.games is not None:
        check_int("--games", args.games, 1, MAX_GAMES)
    check_int("--epochs", args.epochs, 1, MAX_EPOCHS)
    check_int("--seed", args.seed, 0)
    args.tables = [Settings.from_name(name).name for name in args.tables or ()]
    args.out = user_path(args.out)
    if os.path.lexists(args.out):
        raise ValueError(f"{args.out} exists already: choose another name, or delete it")


def _fit(args: argparse.Namespace) -> None:
    import numpy as np

    model, rng = _MODELS[args.model], np.random.default_rng(args.seed)
    fitter = importlib.import_module(f"{__package__}.{model.module}")
    count = args.games or (None if args.records else model.games)
    fit = fitter.fit
    if args.start is not None:
        start = fitter.with_doubt(fitter.KIND.load(args.start), np.random.default_rng(args.seed))
        fit = functools.partial(fit, start=start)
    games = _read(args) if args.records else _play(args, fitter, count or 0, rng)
    console = Console(stderr=True)
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    # The file is opened first, so that a bad path costs no wait.
    with replacing(args.out, may_replace=lambda _: False) as file:
        with bars:
            given = list(bars.track(games, count, description="Games"))
            if not (records := list(filter(fitter.is_usable, given))):
                raise ValueError(f"there are only games {fitter.UNUSABLE}, so nothing to fit on")
            task = bars.add_task("Fitting", total=1)
            weights = fit(records, args.epochs, rng, lambda done: bars.update(task, completed=done))
        tables = Counter(record.settings.name for record in records)
        seats = Counter(name for record in records for name in record.agents)
        fitted_on = dict(games=len(records), epochs=args.epochs, seed=args.seed)
        fitted_on |= dict(start=args.start) if args.start else {}
        fitted_on |= dict(dropped=len(given) - len(records), seats=dict(seats.most_common(50)))
        file.write(fitter.KIND.to_bytes(weights, tables, fitted_on))
        counts = ", ".join(
            f"{name} ({tables[name]:,})" for name in TABLES | tables if name in tables
        )
        used = f"{len(records):,} game{'s' * (len(records) > 1)}"
        _say(f"Fitted on {used}. The model is for these tables only: {counts}")
        if dropped := fitted_on["dropped"]:
            _say(f"Dropped {dropped:,} of the {len(given):,} games: those {fitter.UNUSABLE}")
    _say(f"Wrote {args.out}")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _read(args: argparse.Namespace) -> Iterator["GameRecord"]:
    from trio_env.records import iter_records

    records = iter_records(args.records)
    wanted = (one for one in records if not args.tables or one.settings.name in args.tables)
    if (first := next(wanted, None)) is None:
        raise ValueError(f"{args.records} holds no games{' on these tables' * bool(args.tables)}")
    yield from itertools.islice(itertools.chain([first], wanted), args.games or MAX_GAMES)
    if not args.games and next(wanted, None):
        raise ValueError(f"{args.records} holds over {MAX_GAMES:,} games: take some with --games")


def _play(
    args: argparse.Namespace, fitter: Any, count: int, rng: "np.random.Generator"
) -> Iterator["GameRecord"]:
    from trio_training.fitting.games import MAX_TURNS, drawn_from, played

    names = args.tables or fitter.DEFAULT_TABLES
    tables = [Settings.from_name(name, MAX_TURNS) for name in names]
    if not args.agents and (custom := [table.name for table in tables if not table.is_standard]):
        raise ValueError(
            f"the default players include champions, which were not trained for {custom[0]}: "
            f"name the agents, as in trio-fit {args.model} bayes memory --tables {custom[0]}"
        )
    lineup = drawn_from(args.agents, tables) if args.agents else fitter.default_lineup
    if args.also:
        drawn_from(args.also, tables)  # refuses one that cannot play every table
        lineup = functools.partial(fitter.default_lineup, guests=args.also)
    return played(lineup, tables, count, rng, _MODELS[args.model].games_in_lineup)


if __name__ == "__main__":
    main()
