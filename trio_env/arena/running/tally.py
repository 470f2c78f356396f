"""`Tally`: the counts of a match, from which all its figures are computed."""

import itertools
from collections import Counter, defaultdict

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.running.calls import Usage, total_usage
from trio_env.arena.running.matches import Match, Outcomes, Shard
from trio_env.engine.state import ENDINGS, FORFEIT, NOBODY

Order = tuple[int, ...]  # of the opponents, as indices into the match's entrants


class Tally:
    """Adds up a match's shards in any order, in five bytes a deal."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self.wins = np.zeros(match.deals, np.int8)  # the agent's, on each deal
        self.first_player_wins = np.zeros(match.deals, np.int8)
        self.losses = np.zeros(match.deals, np.int8)  # a truncated or drawn game is neither
        self.points = np.zeros(match.deals, np.int16)  # its payoffs, times the other sides
        self.own_forfeits = 0
        self.usage: dict[str, Usage] = {}
        self.endings: Counter[str | None] = Counter()
        self.lengths: Counter[int] = Counter()  # turns -> games
        self.moves = 0
        # An order of the opponents and its games in a deal -> wins in a deal -> deals
        self.wins_by_order: defaultdict[tuple[Order, int], Counter[int]] = defaultdict(Counter)
        self.endings_by_order: Counter[tuple[Order, str | None]] = Counter()
        self.own_forfeits_by_order: Counter[Order] = Counter()

    def add(self, shard: Shard, outcomes: Outcomes) -> None:
        deals = slice(shard.deals.start, shard.deals.stop)
        won, is_own = (
            outcomes.won(self.match.agent_sides),
            outcomes.winner == self.match.agent_sides,
        )
        lost, forfeited = ~won & (outcomes.winner != NOBODY), is_own & (outcomes.ending == FORFEIT)
        stakes = np.where(is_own, self.match.settings.num_sides - 1, 1)
        endings = [ENDINGS[ending] for ending in outcomes.ending.ravel().tolist()]
        self.wins[deals] = won.sum(1)
        self.losses[deals] = lost.sum(1)
        self.points[deals] = (stakes * won - stakes * lost).sum(1)
        self.own_forfeits += int(forfeited.sum())
        self.first_player_wins[deals] = outcomes.won(outcomes.first_side).sum(1)
        self.endings.update(endings)
        self.lengths.update(outcomes.turns.ravel().tolist())
        self.moves += int(outcomes.num_moves.sum())
        used = (
            {one.agent: Usage.of(one.version, one.decision.replies)}
            for one in itertools.chain(*outcomes.answers)
        )
        self.usage = total_usage([self.usage, *used])
        if len(self.match.opponents) > 1:
            orders = self.match.orders(shard.deals)
            self._add_by_order(orders, won)
            of_games = map(tuple, orders.reshape(shard.games, -1).tolist())
            self.endings_by_order.update(zip(of_games, endings, strict=True))
            self.own_forfeits_by_order.update(map(tuple, orders[forfeited].tolist()))

    def _add_by_order(self, orders: Array, won: Array) -> None:
        for of_deal, results in zip(orders.tolist(), won.tolist(), strict=True):
            seated = list(map(tuple, of_deal))
            wins = Counter(itertools.compress(seated, results))
            for order, games in Counter(seated).items():
                self.wins_by_order[order, games][wins[order]] += 1
