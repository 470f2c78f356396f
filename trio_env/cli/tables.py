"""The options with which a command chooses its table."""

import argparse

from trio_env.engine.settings import MODES, Settings

_OPTIONS = {  # each attribute of Settings, and its option
    "num_players": "players",
    "mode": "mode",
    "teams": "teams",
    "top_number": "top_number",
    "hand_size": "hand_size",
    "trios_to_win": "trios_to_win",
}


def add_table_arguments(parser: argparse.ArgumentParser, default: Settings | None = None) -> None:
    default, option = default or Settings(), parser.add_argument_group("table").add_argument
    parser.set_defaults(default_table=default)
    option(
        "--table",
        metavar="NAME",
        help="such as spicy-4-teams, easy, medium or simple-3-top6-hand4-win2, "
        "in place of the next six options",
    )
    option(
        "--players",
        type=int,
        metavar="N",
        help="3 to 6; 2 to 5 in nana; 2 to 6 with other sizes; 4 or 6 with --teams "
        f"(default: {default.num_players})",
    )
    option("--mode", choices=MODES, help=f"how to win (default: {default.mode})")
    option(
        "--teams",
        action="store_true",
        default=None,
        help=f"play in teams of two{' (always)' if default.teams else ''}",
    )
    option("--top-number", type=int, metavar="N", help="the deck's highest number, at most 12")
    option("--hand-size", type=int, metavar="N", help="the other cards lie in the middle")
    option("--trios-to-win", type=int, metavar="N", help="in simple and nana (default: 3)")
    option(
        "--max-turns",
        type=int,
        default=default.max_turns,
        metavar="N",
        help="cut a game off after this many turns (default: %(default)s)",
    )


def chooses_a_table(args: argparse.Namespace) -> bool:
    return any(getattr(args, option) is not None for option in ("table", *_OPTIONS.values()))


def settings_from(args: argparse.Namespace) -> Settings:
    given = {name: getattr(args, option) for name, option in _OPTIONS.items()}
    given = {name: value for name, value in given.items() if value is not None}
    if args.table is None:
        seats = {
            name: getattr(args.default_table, name) for name in ("num_players", "mode", "teams")
        }
        return Settings(**seats | given, max_turns=args.max_turns)
    settings = Settings.from_name(args.table, args.max_turns)
    for name, value in given.items():
        if value != getattr(settings, name):
            option = "--" + _OPTIONS[name].replace("_", "-")
            raise ValueError(f"{option} does not agree with --table {args.table}: give only one")
    return settings
