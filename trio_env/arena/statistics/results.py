"""What a match came to."""

from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from trio_env._native.structs import Array
from trio_env._util.figures import interval, remarks
from trio_env.arena.running.calls import Usage
from trio_env.arena.running.entrants import what_names_stand_for
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.counts import GameCounts, counts_of
from trio_env.arena.statistics.intervals import Estimate, mean_over_deals

_WAYS_TO_WIN = ("three_trios", "connected", "sevens")


@dataclass(frozen=True)
class SeatingResult(GameCounts):
    """The games in which different opponents sat in one order.

    Attributes:
        opponents: Their names, in the order in which they move after the agent.
        games: The number of games in this order.
        wins: How many of them the agent won.
        win_rate: The share of them that the agent won.
        ci95: The 95% interval of the win rate.
        truncated: How many of them reached the limit on turns.
    """

    opponents: list[str]
    games: int
    wins: int
    win_rate: float
    ci95: tuple[float, float]
    truncated: int


@dataclass(frozen=True)
class Evaluation(GameCounts):
    """The result of a match, in which one agent plays each deal on each side.

    Attributes:
        agent: The agent's name.
        against: The opponent's name. Different opponents are joined by " + ".
        table: The table's name.
        max_turns: The number of turns after which a game was truncated.
        seed: The seed that chose the deals.
        deals: The number of deals.
        games: The number of games. Each deal is played several times.
        wins: How many games the agent won.
        win_rate: The share of all games that it won. A truncated or drawn game is not a win.
        ci95: The 95% interval of the win rate.
        fair_share: The win rate of an agent that is as good as its opponents, if every game
            has one winner.
        truncated: How many games reached the limit on turns.
        draws: How many games were drawn, because the cards ran out.
        forfeits: How many games any side forfeited. Such a game is a win for every other side.
        own_forfeits: How many of those the agent's own side forfeited.
        mean_turns: The mean number of turns in a game.
        mean_moves: The mean number of moves in a game.
        won_by: How many games any side won by "three_trios", "connected" and "sevens". A
            custom table also has "enough_trios".
        first_player_win_rate: The share of all games won by the side that had the first turn.
        first_player_ci95: The 95% interval of that share.
        partner: The partner's name. It is None without teams, or if the agent had both seats.
        seatings: The result for each order of the opponents, if they differ.
        stands_for: The spec behind each name that is not one itself, such as
            `{"champion": "champion-v2"}`.
        mean_payoff: The agent's mean payoff. It is 0 for an agent that is as good as its opponents.
        payoff_ci95: The 95% interval of the mean payoff.
        usage: The calls, tokens and bad replies of each language model in the match, by its name.
        by_deal: The arrays `wins_by_deal` and `payoff_by_deal`. JSON holds neither.
    """

    agent: str
    against: str
    table: str
    max_turns: int
    seed: int
    deals: int
    games: int
    wins: int
    win_rate: float
    ci95: tuple[float, float]
    fair_share: float
    truncated: int
    mean_turns: float
    mean_moves: float
    won_by: dict[str, int]
    first_player_win_rate: float
    first_player_ci95: tuple[float, float]
    partner: str | None = None
    seatings: list[SeatingResult] = field(default_factory=list)
    stands_for: dict[str, str] = field(default_factory=dict)
    mean_payoff: float = 0.0
    payoff_ci95: tuple[float, float] = (-1.0, 1.0)
    usage: dict[str, Usage] = field(default_factory=dict)
    by_deal: InitVar[tuple[ArrayLike, ArrayLike]] = ((), ())  # out of `asdict`, `repr` and `==`

    def __post_init__(self, by_deal: tuple[ArrayLike, ArrayLike]) -> None:
        vars(self)["by_deal"] = by_deal

    def __str__(self) -> str:
        return (
            f"{self.side} wins {self.win_rate:.1%} (95% interval {interval(self.ci95)}) "
            f"against {self.against} on {self.table}; a fair share is {self.fair_share:.1%}"
            f"{remarks(self)}"
        )

    @property
    def wins_by_deal(self) -> Array:
        """The agent's wins on each deal, out of `games // deals`."""
        return np.array(vars(self)["by_deal"][0], np.int64)

    @property
    def payoff_by_deal(self) -> Array:
        """The agent's mean payoff on each deal."""
        return np.array(vars(self)["by_deal"][1], np.float64)

    @property
    def side(self) -> str:
        """The agent's name, with its partner's if it has one."""
        return self.agent if self.partner is None else f"{self.agent} with {self.partner}"


def evaluation_of(tally: Tally) -> Evaluation:
    match, sides = tally.match, tally.match.settings.num_sides
    win_rate = mean_over_deals(tally.wins, match.seatings)
    first_player = mean_over_deals(tally.first_player_wins, match.seatings)
    most_points = match.seatings * (sides - 1)
    payoff = mean_over_deals(tally.points, most_points, lowest=-1.0)
    ways = [*_WAYS_TO_WIN, *([] if match.settings.is_standard else ["enough_trios"])]
    return Evaluation(
        agent=match.agent.name,
        against=match.against,
        table=match.settings.name,
        max_turns=match.settings.max_turns,
        seed=match.seed,
        deals=match.deals,
        wins=int(tally.wins.sum()),
        win_rate=win_rate.value,
        ci95=win_rate.ci95,
        fair_share=1 / sides,
        mean_turns=sum(turns * games for turns, games in tally.lengths.items()) / match.games,
        mean_moves=tally.moves / match.games,
        won_by={way: tally.endings[way] for way in ways},
        first_player_win_rate=first_player.value,
        first_player_ci95=first_player.ci95,
        partner=match.partner.name if match.partner else None,
        seatings=list(_seating_results(tally)),
        stands_for=what_names_stand_for(match.entrants),
        mean_payoff=payoff.value,
        payoff_ci95=payoff.ci95,
        usage=tally.usage,
        by_deal=(tally.wins, tally.points / most_points),
        **counts_of([tally]),
    )


def _seating_results(tally: Tally) -> Iterator[SeatingResult]:
    for (order, games), deals in sorted(tally.wins_by_order.items()):
        wins = np.repeat(np.array(list(deals), np.int8), list(deals.values()))
        names = [tally.match.entrants[index].name for index in order]
        yield SeatingResult(
            names,
            games * len(wins),
            int(wins.sum()),
            *mean_over_deals(wins, games),
            truncated=tally.endings_by_order[order, "truncated"],
            draws=tally.endings_by_order[order, "draw"],
            forfeits=tally.endings_by_order[order, "forfeit"],
            own_forfeits=tally.own_forfeits_by_order[order],
        )


def pooled_win_rate(tallies: Sequence[Tally]) -> Estimate:
    """Over matches that share their deals."""
    wins = np.sum([tally.wins for tally in tallies], axis=0)
    return mean_over_deals(wins, sum(tally.match.seatings for tally in tallies))


def paired_difference(one: Tally, other: Tally) -> Estimate:
    """One win rate minus the other, for matches that share their deals and seatings."""
    return mean_over_deals(one.wins - other.wins, one.match.seatings, lowest=-1.0)
