"""The options with which a command chooses its table."""

import argparse

from trio_env.engine.settings import MODES, Settings


def add_table_arguments(parser: argparse.ArgumentParser, default: Settings | None = None) -> None:
    default, table = default or Settings(), parser.add_argument_group("table")
    table.add_argument(
        "--players",
        type=int,
        default=default.num_players,
        metavar="N",
        help=f"3 to 6; 4 or 6 with --teams; 2 to 5 in nana (default: {default.num_players})",
    )
    table.add_argument(
        "--mode", choices=MODES, default=default.mode, help=f"how to win (default: {default.mode})"
    )
    table.add_argument(
        "--teams",
        action="store_true",
        default=default.teams,
        help=f"play in teams of two{' (always)' if default.teams else ''}",
    )
    table.add_argument(
        "--max-turns",
        type=int,
        default=default.max_turns,
        metavar="N",
        help="cut a game off after this many turns (default: %(default)s)",
    )


def settings_from(args: argparse.Namespace) -> Settings:
    return Settings(args.players, args.mode, args.teams, args.max_turns)
