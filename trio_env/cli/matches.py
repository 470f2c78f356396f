"""The options that the arena's commands share."""

import argparse
import contextlib
import itertools
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from trio_env._util.console import printable, shell_command, stdout_to_stderr
from trio_env._util.signals import patient_stop
from trio_env.cli.tables import settings_from

AGENT_HELP = (
    "random, forgetful, forgetful@RATE, memory, bayes, champion, champion-v1, champion-v2, the "
    "path of a saved policy or of its run folder, module:factory, "
    "mixture@AGENT=WEIGHT,AGENT=WEIGHT or chat@model=NAME,base_url=URL"
)
ENTRANT_HELP = f"{AGENT_HELP}; NAME=AGENT gives it a name"
DEFAULT_OPPONENT = "bayes"
_OPTIONS = (
    *("workers", "scheduler", "resume", "records", "illegal_action"),
    *("concurrency", "max_calls", "max_total_tokens"),
)


def add_match_arguments(parser: argparse.ArgumentParser) -> None:
    """An agent, its opponents and its partner. `seated_from` reads them."""
    parser.add_argument("agent", type=entrant, metavar="AGENT", help=ENTRANT_HELP)
    add_against_argument(parser)
    add_partner_argument(parser)


def add_partner_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--partner", type=entrant, metavar="AGENT", help="with --teams (default: the agent itself)"
    )


def add_against_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        type=entrant,
        metavar="AGENT",
        help=f"one for all other sides, or one for each (default: {DEFAULT_OPPONENT})",
    )


def seated_from(args: argparse.Namespace) -> tuple[Any, list[Any]]:
    """The agent and its opponents."""
    if args.partner is not None and not settings_from(args).teams:
        raise ValueError("--partner needs --teams, with --players 4 or 6")
    return args.agent, args.against or [DEFAULT_OPPONENT]


def add_deal_arguments(parser: argparse.ArgumentParser, deals: int) -> None:
    parser.add_argument(
        "--deals",
        type=int,
        default=deals,
        metavar="N",
        help=f"each is played once with the agent on each side (default: {deals})",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="chooses the deals (default: 0)"
    )


def entrant(word: str) -> Any:
    """`NAME=AGENT` as {NAME: AGENT}. A spec's arguments and a sweep's folders hold `=` too."""
    named = re.fullmatch(r"([^=@:/\\]+)=(.+)", word)
    is_path = os.path.lexists(word) or os.path.lexists(word.partition("@")[0])
    return {named[1]: named[2]} if named and not is_path else word


def add_running_arguments(parser: argparse.ArgumentParser, out_help: str | None = None) -> None:
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print the results as one JSON object")
    out_help = out_help or "keep finished games in this folder, and do not play them again"
    output.add_argument("--out", metavar="DIR", help=out_help)
    output.add_argument(
        "--resume",
        action="store_true",
        help="also use the games in --out of language models and of agents that run your own code, "
        "and so confirm that they still play the same",
    )
    output.add_argument("--records", metavar="FILE", help="write every game, for `trio replay`")
    where = parser.add_argument_group("where games run").add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=int, metavar="N", help="processes (default: every core that it may use)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler: tcp://HOST:PORT")
    parser.add_argument(
        "--illegal-action",
        choices=("raise", "forfeit"),
        default="raise",
        help="whether an illegal move ends the run (the default) or forfeits its game. "
        "A language model's second bad reply always forfeits",
    )
    add_model_arguments(parser)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    models = parser.add_argument_group("language models")
    models.add_argument(
        "--concurrency",
        type=int,
        default=1,
        metavar="N",
        help="how many calls may be under way at once (default: %(default)s)",
    )
    models.add_argument(
        "--max-calls", type=int, metavar="N", help="stop before this command makes more calls"
    )
    models.add_argument(
        "--max-total-tokens",
        type=int,
        metavar="N",
        help="stop once this command's calls have read and written so many tokens",
    )


@contextlib.contextmanager
def running(args: argparse.Namespace, kind: str | None = None) -> Iterator[dict[str, Any]]:
    """The arena's options, with a progress bar. If the run stops, its error says how to resume.

    A run of a `kind` gets a new folder of that name, unless it is given one. So does a run with
    `chat`, whose games cost money.
    """
    if args.resume and args.out is None:
        raise ValueError("--resume needs the folder of the run: add --out DIR")
    if kind is None and any(re.search(r"\bchat@", word) for word in args.command_line):
        kind = args.command_line[1]
    new_folder = _new_folder(kind) if kind and args.out is None else None
    out = new_folder or args.out
    added = [*["--resume"] * (not args.resume), *(["--out", out] if new_folder else [])]
    # Flags go first, since any word after a `--` is an agent.
    again = shell_command([*args.command_line[:2], *added, *args.command_line[2:]])
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def show(played: int, total: int) -> None:
        if not bar.task_ids:
            if played:
                print(f"Resuming: {played:,} of {total:,} games are played.", file=sys.stderr)
            elif out:
                print(printable(f"Keeping finished games in {out}"), file=sys.stderr)
            bar.add_task("Games", total=total, completed=played)
        bar.update(bar.task_ids[0], completed=played)

    options = {name: getattr(args, name) for name in _OPTIONS}
    try:
        # What an agent prints must not mix with the results. Without --json, records may go there.
        with (
            patient_stop(),
            contextlib.nullcontext() if bar.disable else bar,
            stdout_to_stderr() if args.json else contextlib.redirect_stdout(sys.stderr),
        ):
            yield options | {"out": out, "progress": show}
    except BaseException as error:
        if bar.task_ids and out:
            error.add_note(f"Finished games are kept. To resume: {again}")
        elif (
            bar.task_ids
            and isinstance(error, KeyboardInterrupt)
            and not hasattr(error, "__notes__")
        ):
            error.add_note("Nothing was kept. With --out DIR, a run can be resumed.")
        if new_folder:
            with contextlib.suppress(OSError):  # it goes only if it is still empty
                os.removedirs(new_folder)
        raise


def _new_folder(kind: str) -> Path:
    """It is made at once, so that a command that starts in the same second takes another."""
    stem = time.strftime(f"{kind}-%Y%m%d-%H%M%S")
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count():
        folder = Path("runs", f"{stem}-{number}" if number else stem)
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
