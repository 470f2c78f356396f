"""What a tournament came to."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trio_env import __version__
from trio_env._native.structs import Array
from trio_env._util.figures import interval, remarks
from trio_env.arena.running.calls import Usage, total_usage
from trio_env.arena.running.entrants import what_names_stand_for
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.counts import GameCounts, counts_of
from trio_env.arena.statistics.intervals import mean_of_independent, mean_over_deals
from trio_env.arena.statistics.ratings import Rating, fit_ratings, resampled_wins
from trio_env.arena.statistics.results import (
    Evaluation,
    evaluation_of,
    paired_difference,
)
from trio_env.engine.settings import ENV_VERSION

Tallies = Mapping[tuple[int, int], Tally]  # one table's, by the numbers of agent and opponent


@dataclass(frozen=True)
class Difference(GameCounts):
    """The lead of one agent over another, paired by deal.

    Attributes:
        agent: The name of the one that is rated higher over all tables.
        other: The name of the other one.
        difference: The win rate of `agent` against `other`, minus that of `other` against `agent`.
        ci95: The 95% interval of the difference.
        better: The name of the better one, or None if the interval contains 0.
        games: The number of games between the two.
        truncated: How many of them reached the limit on turns. They are a win for neither.
    """

    agent: str
    other: str
    difference: float
    ci95: tuple[float, float]
    better: str | None
    games: int
    truncated: int


@dataclass(frozen=True)
class TableStandings(GameCounts):
    """A tournament's results on one table.

    Attributes:
        table: The table's name.
        fair_share: The win rate of an agent that is as good as its opponent.
        win_rates: The win rates, as `win_rates[agent][opponent]`.
        ratings: The ratings on this table, best first.
        differences: The lead on this table, for each pair of agents.
        matches: The result of each agent against each other one.
        games: The number of games on this table.
        truncated: How many of them reached the limit on turns.
        mean_turns: The mean number of turns in a game.
        games_by_turns: How many games had each number of turns.
        won_by: How many games any side won by "three_trios", "connected" and "sevens". A
            custom table also has "enough_trios".
        first_player_win_rate: The share of all games won by the side that had the first turn.
        first_player_ci95: The 95% interval of that share.
    """

    table: str
    fair_share: float
    win_rates: dict[str, dict[str, float]]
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
        """Look up one match.

        Args:
            agent: The name of the agent that was measured.
            against: The name of its opponent.

        Returns:
            The result of that match.

        Raises:
            KeyError: If there was no such match.
        """
        return {(match.agent, match.against): match for match in self.matches}[agent, against]


@dataclass(frozen=True)
class Standings(GameCounts):
    """The result of a tournament.

    Attributes:
        agents: The agents' names, best first.
        deals: The number of deals on each table.
        seed: The seed that chose the deals.
        max_turns: The number of turns after which a game was truncated.
        games: The number of games on all tables.
        truncated: How many of them reached the limit on turns.
        draws: How many games were drawn, because the cards ran out.
        forfeits: How many games any side forfeited. Such a game is a win for every other side.
        own_forfeits: It is None here, since the result is not about one side.
        ratings: The ratings over all tables, best first.
        differences: The mean lead over all tables, for each pair of agents.
        tables: The results on each table.
        env: The version of the environment.
        package_version: The version of trio-env.
        stands_for: The spec behind each name that is not one itself.
        usage: The calls, tokens and bad replies of each language model, by its name.
    """

    agents: list[str]
    deals: int
    seed: int
    max_turns: int
    games: int
    truncated: int
    ratings: list[Rating]
    differences: list[Difference]
    tables: list[TableStandings]
    env: str = ENV_VERSION
    package_version: str = __version__
    stands_for: dict[str, str] = field(default_factory=dict)
    usage: dict[str, Usage] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n".join(
            f"{row.agent} is rated {row.rating:.0f} (95% interval {interval(row.ci95, 'f', 0)})"
            f"{remarks(row)}"
            for row in self.ratings
        )

    def by_table(self, agent: str, other: str) -> dict[str, Difference]:
        """Compare two agents on each table.

        Args:
            agent: One agent's name.
            other: The other's name.

        Returns:
            For each table's name, the lead of the one that is rated higher over all tables.

        Raises:
            KeyError: If these are not two agents of the tournament.
        """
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
        ratings_by_table.append(_ratings(names, [tallies], wins, rng))
        all_wins = all_wins + wins
    ratings = _ratings(names, tables, all_wins, rng) if len(tables) > 1 else ratings_by_table[0]
    pairs = list(itertools.combinations([names.index(one.agent) for one in ratings], 2))
    results = [
        _table_standings(tallies, rated, _differences(names, pairs, [tallies]))
        for tallies, rated in zip(tables, ratings_by_table, strict=True)
    ]
    first, played = results[0].matches[0], [one for tallies in tables for one in tallies.values()]
    return Standings(
        agents=[rating.agent for rating in ratings],
        deals=first.deals,
        seed=first.seed,
        max_turns=first.max_turns,
        ratings=ratings,
        differences=_differences(names, pairs, tables),
        tables=results,
        stands_for=what_names_stand_for(tally.match.agent for tally in tables[0].values()),
        usage=total_usage(one.usage for one in played),
        **counts_of(played, of_agent=False),
    )


def _ratings(
    names: Sequence[str], tables: Sequence[Tallies], wins: Array, rng: np.random.Generator
) -> list[Rating]:
    """Best first."""
    ratings = []
    for agent, estimate in enumerate(fit_ratings(wins, rng)):
        own = [(pair, one) for tallies in tables for pair, one in tallies.items() if agent in pair]
        counts = counts_of([tally for _, tally in own])
        counts["own_forfeits"] = sum(
            one.own_forfeits if pair[0] == agent else one.endings["forfeit"] - one.own_forfeits
            for pair, one in own
        )
        ratings.append(Rating(names[agent], *estimate, **counts))
    return sorted(ratings, key=lambda rating: -rating.rating)


def _differences(
    names: Sequence[str], pairs: Sequence[tuple[int, int]], tables: Sequence[Tallies]
) -> list[Difference]:
    differences = []
    for agent, other in pairs:
        both_ways = [(tallies[agent, other], tallies[other, agent]) for tallies in tables]
        lead = mean_of_independent(list(itertools.starmap(paired_difference, both_ways)))
        better = names[agent] if lead.ci95[0] > 0 else names[other] if lead.ci95[1] < 0 else None
        counts = counts_of(list(itertools.chain(*both_ways)), of_agent=False)
        differences.append(Difference(names[agent], names[other], *lead, better, **counts))
    return differences


def _table_standings(
    tallies: Tallies, ratings: list[Rating], differences: list[Difference]
) -> TableStandings:
    matches = [evaluation_of(tally) for tally in tallies.values()]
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
        mean_turns=sum(turns * count for turns, count in lengths.items()) / games,
        games_by_turns=dict(sorted(lengths.items())),
        won_by={way: sum(match.won_by[way] for match in matches) for way in matches[0].won_by},
        first_player_win_rate=first_player.value,
        first_player_ci95=first_player.ci95,
        **counts_of(list(tallies.values()), of_agent=False),
    )
