"""`trio prompts`: positions of the memory probe, as prompts to train a language model on."""

import argparse
import sys
from pathlib import Path

from trio_env._util.console import as_argument, printable
from trio_env.cli.tables import add_table_arguments, settings_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a new file, in JSON Lines")
    parser.add_argument(
        "--positions", type=int, default=1000, metavar="N", help="how many (default: %(default)s)"
    )
    parser.add_argument(
        "--memory",
        default="history",
        help="how much is told: table, history or recall (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="chooses them (default: %(default)s)"
    )
    add_table_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from trio_env.text.training import write_prompts

    write_prompts(
        args.file, args.positions, settings_from(args), memory=args.memory, seed=args.seed
    )
    print(
        printable(f"Wrote {args.positions:,} prompts to {as_argument(args.file)}"), file=sys.stderr
    )
