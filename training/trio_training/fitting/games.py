"""Playing the games to fit on."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from trio_env import Settings, make_agent
from trio_env.agents.base import check_table
from trio_env.records import GameRecord, self_play
from trio_env.registry import Player

MAX_TURNS = 100  # some players would never finish
_FEWEST_LINEUPS = 4  # on each table
_FIRST_SEED = 2**32  # leaves the small seeds to those who measure

# Chooses an agent for each seat.
Lineup = Callable[[Settings, np.random.Generator], Sequence[Player]]


def drawn_from(specs: Sequence[str], tables: Sequence[Settings]) -> Lineup:
    """Any of these agents in any seat. One that cannot play a table is refused now."""
    for agent in map(make_agent, specs):
        for table in tables:
            try:
                check_table(agent, table)
            except ValueError as error:
                error.add_note("To fit on its own tables only, name them with --tables.")
                raise
    return lambda table, rng: [specs[at] for at in rng.integers(len(specs), size=table.num_players)]


def played(
    lineup: Lineup,
    tables: Sequence[Settings],
    count: int,
    rng: np.random.Generator,
    games_in_lineup: int = 200,
) -> Iterator[GameRecord]:
    """`count` games, on the tables in turn and with ever new line-ups."""
    at_once = min(games_in_lineup, count // (_FEWEST_LINEUPS * len(tables)) + 1)
    for first, table in zip(range(0, count, at_once), itertools.cycle(tables)):
        seed = _FIRST_SEED + int(rng.integers(2**48))
        yield from self_play(lineup(table, rng), min(at_once, count - first), table, seed=seed)
