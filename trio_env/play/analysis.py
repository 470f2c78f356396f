"""`Analysis`: any moment of a recorded game, with a seat's belief and an agent's opinion."""

from collections.abc import Iterator
from typing import NamedTuple

from trio_env.games.single import Game
from trio_env.knowledge.belief import belief
from trio_env.knowledge.view import View
from trio_env.play.advice import Advice, Adviser
from trio_env.records import GameRecord


class Place(NamedTuple):
    """One row of the heat map."""

    holder: int | None  # None for the middle
    place: int  # in a hand, counted from the low end
    chances: list[float]  # of each number from 1 up
    truth: int | None  # for the spectator only


def believed_places(game: Game, seat: int | None) -> list[Place]:
    """Every card outside the seat's own hand. A spectator gets the mover's belief and the truth."""
    view = game.view(seat)
    believed, top = belief(view), view.settings.top_number
    rows = [
        (holder, place, believed.hands[holder, place], number)
        for holder, hand in enumerate(game.hands)
        for place, number in enumerate(hand)
        if holder != view.seat
    ]
    middle = [
        (None, p, believed.middle[p], number) for p, number in enumerate(game.middle) if number
    ]
    return [
        Place(holder, place, chances[:top].round(4).tolist(), number if seat is None else None)
        for holder, place, chances, number in (*rows, *middle)
    ]


class Analysis:
    def __init__(self, record: GameRecord) -> None:
        self.record = record
        self._followers: dict[str, tuple[Adviser, Iterator[tuple[View, int]]]] = {}

    def advice(self, spec: str, move: int) -> Advice:
        """What the agent would play after `move` moves, in the place of the seat then on move."""
        # Put back only on success: an agent that failed has missed a view.
        follower = self._followers.pop(spec, None) or (Adviser(spec), self.record.decisions())
        adviser, decisions = follower
        while len(adviser.given) <= move:
            adviser.follow(next(decisions)[0])
        self._followers[spec] = follower
        return adviser.given[move]
