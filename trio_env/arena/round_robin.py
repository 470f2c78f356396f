"""`tournament`: every agent against every other."""

import dataclasses
import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trio_env.agents.base import Agent
from trio_env.arena.entrants import Entrant
from trio_env.arena.exports import write_results
from trio_env.arena.matches import Match, as_settings
from trio_env.arena.running import Running, play_matches
from trio_env.arena.standings import Standings, standings_of
from trio_env.engine.settings import Settings
from trio_env.registry import AgentSpec

MAX_AGENTS = 64


def tournament(
    agents: Iterable[AgentSpec | Agent],
    tables: Iterable[Settings | str] | Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    **options: Any,
) -> Standings:
    """Evaluate each agent against each other one on each table, all on the same deals.

    `options` are the fields of `Running`. The folder `out` also gets the report, JSON and CSV.
    """
    running, settings = Running(**options), _distinct_tables(tables)
    agents = [agents] if isinstance(agents, str | os.PathLike) else list(agents)
    if not 2 <= len(agents) <= MAX_AGENTS:
        raise ValueError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(agents)}")
    entrants = _named_apart([Entrant.of(agent, settings) for agent in agents])
    pairs = list(itertools.permutations(range(len(entrants)), 2))
    keep_moves = running.records is not None
    matches = [
        Match(table, entrants[agent], (entrants[against],), deals, seed, keep_moves=keep_moves)
        for table in settings
        for agent, against in pairs
    ]
    tallies = iter(play_matches(matches, running))
    by_table = [{pair: next(tallies) for pair in pairs} for _ in settings]
    standings = standings_of([entrant.name for entrant in entrants], by_table)
    if running.out is not None:
        write_results(standings, Path(running.out).expanduser())
    return standings


def _distinct_tables(tables: Iterable[Settings | str] | Settings | str) -> list[Settings]:
    listed = [tables] if isinstance(tables, Settings | str) else tables
    settings = list(dict.fromkeys(map(as_settings, listed)))
    if len({table.max_turns for table in settings}) != 1:
        raise ValueError("a tournament takes one table or more, all with the same max_turns")
    return settings


def _named_apart(entrants: list[Entrant]) -> list[Entrant]:
    named: dict[str, Entrant] = {}
    for entrant in entrants:
        numbered = (f"{entrant.name} ({number})" for number in itertools.count(2))
        name = next(one for one in itertools.chain([entrant.name], numbered) if one not in named)
        named[name] = dataclasses.replace(entrant, name=name)
    return list(named.values())
