"""What a match came to."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.entrants import what_names_stand_for
from trio_env.arena.intervals import mean_over_deals
from trio_env.arena.matches import Match, Outcomes, Shard
from trio_env.engine.state import ENDINGS, NOBODY

WAYS_TO_WIN = ("three_trios", "connected", "sevens")

Order = tuple[int, ...]


@dataclass(frozen=True)
class SeatingResult:
    """The games in which different opponents sat in one order."""

    opponents: list[str]  # in the order in which they move after the agent
    games: int
    wins: int
    win_rate: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Evaluation:
    """`agent` on each side of every deal, with `against` on the other sides."""

    agent: str
    against: str  # different opponents are joined by " + "
    table: str
    max_turns: int
    seed: int
    deals: int
    games: int
    wins: int
    win_rate: float  # of all games: a truncated game is not a win
    ci95: tuple[float, float]
    fair_share: float
    truncated: int
    mean_turns: float
    mean_moves: float
    won_by: dict[str, int]  # how the games were won, by whichever side
    first_player_win_rate: float
    first_player_ci95: tuple[float, float]
    partner: str | None = None  # None: no teams, or the agent plays both seats
    seatings: list[SeatingResult] = field(default_factory=list)  # with different opponents only
    stands_for: dict[str, str] = field(default_factory=dict)  # such as champion: champion-v1

    def __str__(self) -> str:
        return (
            f"{self.side} wins {self.win_rate:.1%} (95% interval {self.ci95[0]:.1%} to "
            f"{self.ci95[1]:.1%}) against {self.against} on {self.table}; "
            f"a fair share is {self.fair_share:.1%}"
        )

    @property
    def side(self) -> str:
        """The agent, and its partner if it has one."""
        return self.agent if self.partner is None else f"{self.agent} with {self.partner}"


class Tally:
    """Adds up a match's shards in any order, in three bytes a deal."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self.wins = np.zeros(match.deals, np.int8)  # the agent's, on each deal
        self.first_player_wins = np.zeros(match.deals, np.int8)
        self.losses = np.zeros(match.deals, np.int8)  # a truncated game is neither
        self.endings: Counter[str | None] = Counter()
        self.lengths: Counter[int] = Counter()  # turns -> games
        self.moves = 0
        # An order of the opponents and its games in a deal -> wins in a deal -> deals
        self._by_order: defaultdict[tuple[Order, int], Counter[int]] = defaultdict(Counter)

    def add(self, shard: Shard, outcomes: Outcomes) -> None:
        deals = slice(shard.deals.start, shard.deals.stop)
        won = outcomes.winner == self.match.agent_sides
        self.wins[deals] = won.sum(1)
        self.losses[deals] = (~won & (outcomes.winner != NOBODY)).sum(1)
        self.first_player_wins[deals] = (outcomes.winner == outcomes.first_side).sum(1)
        self.endings.update(ENDINGS[ending] for ending in outcomes.ending.ravel().tolist())
        self.lengths.update(outcomes.turns.ravel().tolist())
        self.moves += int(outcomes.num_moves.sum())
        if len(self.match.opponents) > 1:
            self._add_by_order(self.match.orders(shard.deals), won)

    def _add_by_order(self, orders: Array, won: Array) -> None:
        for of_deal, results in zip(orders.tolist(), won.tolist(), strict=True):
            seated = list(map(tuple, of_deal))
            wins = Counter(itertools.compress(seated, results))
            for order, games in Counter(seated).items():
                self._by_order[order, games][wins[order]] += 1

    def _seating_results(self) -> Iterator[SeatingResult]:
        for (order, games), deals in sorted(self._by_order.items()):
            wins = np.repeat(np.array(list(deals), np.int8), list(deals.values()))
            names = [self.match.entrants[index].name for index in order]
            total = games * len(wins)
            yield SeatingResult(names, total, int(wins.sum()), *mean_over_deals(wins, games))

    def evaluation(self) -> Evaluation:
        match, sides = self.match, self.match.settings.num_sides
        win_rate = mean_over_deals(self.wins, match.seatings)
        first_player = mean_over_deals(self.first_player_wins, match.seatings)
        return Evaluation(
            agent=match.agent.name,
            against=match.against,
            table=match.settings.name,
            max_turns=match.settings.max_turns,
            seed=match.seed,
            deals=match.deals,
            games=match.games,
            wins=int(self.wins.sum()),
            win_rate=win_rate.value,
            ci95=win_rate.ci95,
            fair_share=1 / sides,
            truncated=self.endings["truncated"],
            mean_turns=sum(turns * games for turns, games in self.lengths.items()) / match.games,
            mean_moves=self.moves / match.games,
            won_by={way: self.endings[way] for way in WAYS_TO_WIN},
            first_player_win_rate=first_player.value,
            first_player_ci95=first_player.ci95,
            partner=match.partner.name if match.partner else None,
            seatings=list(self._seating_results()),
            stands_for=what_names_stand_for(match.entrants),
        )
