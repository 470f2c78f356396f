"""Going through a match's games again, to count mistakes and to find moves worth a look."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.arena.diagnosis.coaching import KINDS
from trio_env.arena.diagnosis.mistakes import MISTAKES, find_mistakes, same_moves
from trio_env.arena.running.matches import Answer, Match, Outcomes, Shard
from trio_env.games.many import Games
from trio_env.observation.views import Views

EXAMPLES_A_FINDING = 5
_DEALS_SEARCHED = 2000  # for examples


class Moment(NamedTuple):
    """A move of the agent, and a better one."""

    game: int  # counted over the match, as deal * seatings + seating
    move: int  # how many moves came before it
    seat: int
    played: int
    instead: int


class FirstGames:
    """The moves of a match's first games, and whether the agent won them."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self.played: dict[int, tuple[Array, int, Sequence[Answer]]] = {}
        self.won: set[int] = set()

    def add(self, shard: Shard, outcomes: Outcomes) -> None:
        if shard.deals.start < _DEALS_SEARCHED:
            self.played.update(enumerate(outcomes.by_game(), shard.first_game))
            won = np.flatnonzero(outcomes.won(self.match.agent_sides))
            self.won.update((shard.first_game + won).tolist())


class MistakeCount:
    """The agent's mistakes in a match, and the moves at which it could have made them."""

    def __init__(self) -> None:
        self.made: Counter[str] = Counter()
        self.chances: Counter[str] = Counter()
        self.first_moments: dict[str, list[Moment]] = {name: [] for name in MISTAKES}

    def add(self, shard: Shard, outcomes: Outcomes) -> None:
        for move, games, views, actions in _agents_moves(shard, outcomes):
            mistakes = find_mistakes(views)
            sound = (views.action_mask - sum(mistakes.values())).argmax(1)
            columns = shard.first_game + games, move, views.seat, actions, sound
            moments = np.stack(np.broadcast_arrays(*columns), 1)
            for name, mask in mistakes.items():
                rows = np.flatnonzero(mask[np.arange(len(games)), actions])
                self.made[name] += len(rows)
                self.chances[name] += int(mask.any(1).sum())
                found = list(map(Moment._make, moments[rows[:EXAMPLES_A_FINDING]].tolist()))
                self.first_moments[name] = _earliest(self.first_moments[name] + found)


def _earliest(moments: list[Moment]) -> list[Moment]:
    """One from each of the first games, so that the order of the shards does not matter."""
    by_game = {moment.game: moment for moment in sorted(moments, reverse=True)}
    return sorted(by_game.values())[:EXAMPLES_A_FINDING]


def _agents_moves(shard: Shard, outcomes: Outcomes) -> Iterator[tuple[int, Array, Views, Array]]:
    """For each number of moves made: the games with the agent on move, its views and its moves."""
    games = Games(shard.games, [shard.match.settings])
    games.deal(games.all, shard.cards)
    lineups, lengths = shard.lineups, outcomes.num_moves.ravel()
    starts = lengths.cumsum() - lengths
    for move in range(lengths.max()):
        going = np.flatnonzero(lengths > move)
        actions = outcomes.moves[starts[going] + move].astype(np.int64)
        is_agents = lineups[going, games.public["player"][going]] == 0
        if len(rows := going[is_agents]):
            yield move, rows, games.batch_of(rows), actions[is_agents]
        games.play(going, actions)


def turning_points(alone: FirstGames, coached: FirstGames, kind: str) -> Iterator[Moment]:
    """Where a game that the agent lost parts from the one that it won with its coach."""
    match = alone.match
    for game in sorted(coached.won - alone.won):
        own, advised = alone.played[game][0], coached.played[game][0]
        parting = np.flatnonzero(own[: len(advised)] != advised[: len(own)])
        if not len(parting):  # one of them was forfeited first
            continue
        move = int(parting[0])
        deal, seating = divmod(game, match.seatings)
        shard, games = Shard(match, range(deal, deal + 1)), Games(1, [match.settings])
        games.deal(games.all, shard.cards[:1])
        for action in own[:move].astype(np.int64):
            games.play(games.all, action[None])
        seat = int(games.public["player"][0])
        # Agents with generators of their own can also part by chance, or by twin moves.
        is_coached = shard.lineups[seating, seat] == 0 and KINDS[kind].covers(games.public)[0]
        same = same_moves(games.batch_of(games.all))[0]
        if is_coached and same[own[move]] != same[advised[move]]:
            yield Moment(game, move, seat, int(own[move]), int(advised[move]))
