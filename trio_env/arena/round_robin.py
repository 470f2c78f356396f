"""`tournament`: every agent against every other."""

import itertools
from collections.abc import Iterable
from typing import Any

from trio_env.arena.entrants import Entrant, Named, listed, named_apart
from trio_env.arena.exports import write_results
from trio_env.arena.matches import Match
from trio_env.arena.options import RunOptions, as_settings
from trio_env.arena.running import play_matches
from trio_env.arena.standings import Standings, standings_of
from trio_env.engine.settings import TABLES, Settings

MAX_AGENTS = 64


def tournament(
    agents: Iterable[Named],
    tables: Iterable[Settings | str] | Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    *,
    max_turns: int | None = None,
    **options: Any,
) -> Standings:
    """Evaluate each agent against each other one on each table, all on the same deals.

    `agents` is a list, or a dict from names to agents. `options` are the fields of `RunOptions`.
    The folder `out` also gets the report, JSON and CSV.
    """
    run, settings = RunOptions.of("tournament", options), _distinct_tables(tables, max_turns)
    entrants = field_of("a tournament", agents, settings, run)
    pairs = list(itertools.permutations(range(len(entrants)), 2))
    keep_moves = run.records is not None
    matches = [
        Match(table, entrants[agent], (entrants[against],), deals, seed, keep_moves=keep_moves)
        for table in settings
        for agent, against in pairs
    ]
    tallies = iter(play_matches(matches, run))
    by_table = [{pair: next(tallies) for pair in pairs} for _ in settings]
    standings = standings_of([entrant.name for entrant in entrants], by_table)
    if run.out is not None:
        write_results(standings, run.out)
    return standings


def field_of(
    event: str, agents: Iterable[Named], tables: list[Settings], run: RunOptions
) -> list[Entrant]:
    players = listed(agents)
    if not 2 <= len(players) <= MAX_AGENTS:
        raise ValueError(f"{event} takes 2 to {MAX_AGENTS} agents, not {len(players)}")
    return named_apart(run.entrant(player, tables) for player in players)


def _distinct_tables(
    tables: Iterable[Settings | str] | Settings | str, max_turns: int | None
) -> list[Settings]:
    given = [tables] if isinstance(tables, str) or not isinstance(tables, Iterable) else tables
    each = (table for one in given for table in (TABLES if one == "all" else [one]))
    settings = list(dict.fromkeys(as_settings(table, max_turns) for table in each))
    if len({table.max_turns for table in settings}) != 1:
        raise ValueError("a tournament takes one table or more, all with the same max_turns")
    return settings
