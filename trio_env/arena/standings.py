"""What a tournament came to."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trio_env import __version__
from trio_env.arena.entrants import what_names_stand_for
from trio_env.arena.intervals import Estimate, mean_of_independent, mean_over_deals
from trio_env.arena.ratings import Rating, fit_ratings, resampled_wins
from trio_env.arena.results import WAYS_TO_WIN, Evaluation, Tally
from trio_env.engine.settings import ENV_VERSION

Tallies = Mapping[tuple[int, int], Tally]  # one table's, by the numbers of agent and opponent


@dataclass(frozen=True)
class Difference:
    """`agent`'s win rate against `other`, less `other`'s against `agent`, paired by deal."""

    agent: str
    other: str
    difference: float
    ci95: tuple[float, float]
    better: str | None  # None if the interval holds 0


@dataclass(frozen=True)
class TableStandings:
    table: str
    fair_share: float
    win_rates: dict[str, dict[str, float]]  # agent -> opponent -> win rate
    ratings: list[Rating]
    differences: list[Difference]
    matches: list[Evaluation]
    games: int
    truncated: int
    mean_turns: float
    games_by_turns: dict[int, int]
    won_by: dict[str, int]
    first_player_win_rate: float
    first_player_ci95: tuple[float, float]

    def match(self, agent: str, against: str) -> Evaluation:
        return {(match.agent, match.against): match for match in self.matches}[agent, against]


@dataclass(frozen=True)
class Standings:
    """`ratings` and `differences` are over all tables."""

    agents: list[str]  # best first
    deals: int
    seed: int
    max_turns: int
    games: int
    ratings: list[Rating]
    differences: list[Difference]
    tables: list[TableStandings]
    env: str = ENV_VERSION
    package_version: str = __version__
    stands_for: dict[str, str] = field(default_factory=dict)

    def by_table(self, agent: str, other: str) -> dict[str, Difference]:
        """These two compared on each table. The one that is rated higher overall comes first."""
        row = self._rows[frozenset([agent, other])]
        return {table.table: table.differences[row] for table in self.tables}

    @functools.cached_property
    def _rows(self) -> dict[frozenset[str], int]:
        return {frozenset([one.agent, one.other]): row for row, one in enumerate(self.differences)}


def standings_of(names: Sequence[str], tables: Sequence[Tallies]) -> Standings:
    rng = np.random.default_rng(0)
    ratings_by_table, all_wins = [], np.zeros(())
    for tallies in tables:
        wins = resampled_wins(len(names), tallies, rng)
        ratings_by_table.append(fit_ratings(names, wins, rng))
        all_wins = all_wins + wins
    ratings = fit_ratings(names, all_wins, rng) if len(tables) > 1 else ratings_by_table[0]
    pairs = list(itertools.combinations([names.index(one.agent) for one in ratings], 2))
    results = [
        _table_standings(tallies, rated, _differences(names, pairs, [tallies]))
        for tallies, rated in zip(tables, ratings_by_table, strict=True)
    ]
    first = results[0].matches[0]
    return Standings(
        agents=[rating.agent for rating in ratings],
        deals=first.deals,
        seed=first.seed,
        max_turns=first.max_turns,
        games=sum(table.games for table in results),
        ratings=ratings,
        differences=_differences(names, pairs, tables),
        tables=results,
        stands_for=what_names_stand_for(tally.match.agent for tally in tables[0].values()),
    )


def _differences(
    names: Sequence[str], pairs: Sequence[tuple[int, int]], tables: Sequence[Tallies]
) -> list[Difference]:
    differences = []
    for agent, other in pairs:
        value, (low, high) = mean_of_independent(
            [_lead(tallies[agent, other], tallies[other, agent]) for tallies in tables]
        )
        better = names[agent] if low > 0 else names[other] if high < 0 else None
        differences.append(Difference(names[agent], names[other], value, (low, high), better))
    return differences


def _lead(one: Tally, other: Tally) -> Estimate:
    return mean_over_deals(one.wins - other.wins, one.match.settings.num_sides, lowest=-1.0)


def _table_standings(
    tallies: Tallies, ratings: list[Rating], differences: list[Difference]
) -> TableStandings:
    matches = [tally.evaluation() for tally in tallies.values()]
    games = sum(match.games for match in matches)
    win_rates: dict[str, dict[str, float]] = {match.agent: {} for match in matches}
    for match in matches:
        win_rates[match.agent][match.against] = match.win_rate
    lengths: Counter[int] = Counter()
    first_player_wins = np.zeros(matches[0].deals, np.int32)
    for tally in tallies.values():
        lengths.update(tally.lengths)
        first_player_wins += tally.first_player_wins
    first_player = mean_over_deals(first_player_wins, games // matches[0].deals)
    return TableStandings(
        table=matches[0].table,
        fair_share=matches[0].fair_share,
        win_rates=win_rates,
        ratings=ratings,
        differences=differences,
        matches=matches,
        games=games,
        truncated=sum(match.truncated for match in matches),
        mean_turns=sum(turns * count for turns, count in lengths.items()) / games,
        games_by_turns=dict(sorted(lengths.items())),
        won_by={way: sum(match.won_by[way] for match in matches) for way in WAYS_TO_WIN},
        first_player_win_rate=first_player.value,
        first_player_ci95=first_player.ci95,
    )
