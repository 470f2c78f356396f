"""`Tally`: the counts of a match, from which all its figures are computed."""

import itertools
from collections import Counter, defaultdict

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.running.matches import Match, Outcomes, Shard
from trio_env.engine.state import ENDINGS, NOBODY

Order = tuple[int, ...]  # of the opponents, as indices into the match's entrants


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
        self.wins_by_order: defaultdict[tuple[Order, int], Counter[int]] = defaultdict(Counter)
        self.truncated_by_order: Counter[Order] = Counter()

    @property
    def truncated(self) -> int:
        return self.endings["truncated"]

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
            orders = self.match.orders(shard.deals)
            self._add_by_order(orders, won)
            self.truncated_by_order.update(map(tuple, orders[outcomes.winner == NOBODY].tolist()))

    def _add_by_order(self, orders: Array, won: Array) -> None:
        for of_deal, results in zip(orders.tolist(), won.tolist(), strict=True):
            seated = list(map(tuple, of_deal))
            wins = Counter(itertools.compress(seated, results))
            for order, games in Counter(seated).items():
                self.wins_by_order[order, games][wins[order]] += 1
