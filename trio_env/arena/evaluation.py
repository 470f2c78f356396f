"""`evaluate`: one agent against others."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from trio_env.arena.entrants import Entrant, Named, listed, named_apart
from trio_env.arena.matches import Match
from trio_env.arena.options import RunOptions, as_settings
from trio_env.arena.results import Evaluation
from trio_env.arena.running import play_matches
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose
from trio_env.registry import one_for_each


def evaluate(
    agent: Named,
    against: Named | Iterable[Named],
    settings: Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    purpose: Purpose = Purpose.EVALUATION,
    *,
    partner: Named | None = None,
    max_turns: int | None = None,
    **options: Any,
) -> Evaluation:
    """Play each deal with `agent` on each side, and `against` on all other sides.

    `against` may list an agent for each other side, and they then take every rotation. With teams,
    `partner` takes the agent's other seat; by default the agent is its own partner.

    `options` are the fields of `RunOptions`: workers, scheduler, out, records and progress.
    """
    run, table = RunOptions.of("evaluate", options), as_settings(settings, max_turns)
    entrant, opponents = run.entrant(agent, [table]), opponents_of(against, table, run)
    if table.teams and _is_same(partner, agent):
        partner = None
    mate = None if partner is None else run.entrant(partner, [table])
    keep_moves = run.records is not None
    match = Match(table, entrant, opponents, deals, seed, purpose, keep_moves, mate)
    return play_matches([match], run)[0].evaluation()


def opponents_of(
    against: Named | Iterable[Named], table: Settings, run: RunOptions
) -> tuple[Entrant, ...]:
    """An agent that is listed twice is one entrant."""
    agents = listed(against)
    one_for_each(agents, table.num_sides - 1, f"other sides on {table.name}")
    places = [_first_place(agent, agents) for agent in agents]
    distinct = sorted(set(places))
    entrants = named_apart(run.entrant(agents[place], [table]) for place in distinct)
    return tuple(entrants[distinct.index(place)] for place in places)


def _first_place(agent: Named, agents: Sequence[Named]) -> int:
    return next(place for place, other in enumerate(agents) if _is_same(agent, other))


def _is_same(one: object, other: object) -> bool:
    return one is other or (isinstance(one, str | os.PathLike) and one == other)
