"""`trio play`: take a seat against any agents."""

import argparse
import dataclasses
import warnings
from pathlib import Path

from trio_env.cli.tables import add_table_arguments, settings_from
from trio_env.cli.viewing import (
    DEFAULT_HELP,
    add_viewing_arguments,
    check_web_arguments,
    pace_from,
    serve_page,
)
from trio_env.engine.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        nargs="+",
        action="extend",
        metavar="AGENT",
        help=f"one for all opponents, or one for each in seat order (default: {DEFAULT_HELP})",
    )
    parser.add_argument(
        "--partner", metavar="AGENT", help="your partner with --teams (default: the first opponent)"
    )
    parser.add_argument("--hint", metavar="AGENT", help=f"gives hints (default: {DEFAULT_HELP})")
    parser.add_argument("--seed", type=int, help="of the first deal; each rematch takes the next")
    parser.add_argument(
        "--memory-aid", action="store_true", help="keep showing the cards that you have seen"
    )
    parser.add_argument("--record", type=Path, metavar="FILE", help="add each game to this file")
    add_table_arguments(parser)
    add_viewing_arguments(parser, "play in the browser")


def seated(settings: Settings, against: list[str], partner: str | None) -> list[str]:
    """An agent for each seat after the person's."""
    from trio_env.registry import one_for_each

    count = settings.num_players - 1 - settings.teams
    specs = one_for_each(against, count, f"opponents on {settings.name} in --against")
    if partner is not None and not settings.teams:
        raise ValueError("--partner needs --teams")
    if settings.teams:
        specs.insert(settings.num_sides - 1, against[0] if partner is None else partner)
    return specs


def run(args: argparse.Namespace) -> None:
    settings = settings_from(args)
    check_web_arguments(args)

    from trio_env.agents.base import check_table
    from trio_env.play.human_game import Dealer
    from trio_env.play.terminal import play_in_terminal
    from trio_env.records.writing import check_records_path, write_records
    from trio_env.registry import default_agent, make_agent

    specs = seated(settings, args.against or [default_agent(settings)], args.partner)
    # Whatever is wrong with an agent or the file should show now, and not after a game.
    if args.record:
        check_records_path(args.record)
    pace = pace_from(args)
    dealer = Dealer(settings, specs, args.hint, args.seed, args.record, pace, args.memory_aid)
    dataclasses.replace(dealer).deal()
    adviser = make_agent(dealer.hint_for(settings))
    try:
        check_table(adviser, settings)
    except ValueError as error:
        warnings.warn(f"--hint can give no hints here: {error}", stacklevel=1)
    if args.record:
        write_records(args.record, [], append=True)
    if args.web:
        serve_page(args, dealer)
    else:
        play_in_terminal(dealer)
