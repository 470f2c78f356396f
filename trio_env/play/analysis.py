"""`Analysis`: any position of a recorded game, with a seat's belief and an agent's opinion."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trio_env.games.single import Game
from trio_env.knowledge.belief import belief
from trio_env.knowledge.view import View
from trio_env.knowledge.winning import win_probability_of_each
from trio_env.play.advice import Advice, Adviser
from trio_env.records import GameRecord


class Place(NamedTuple):
    """One row of the heat map."""

    holder: int | None  # None for the middle
    place: int  # in a hand, counted from the low end
    chances: list[float]  # of each number from 1 up
    truth: int | None  # for the spectator only


def believed_places(game: Game, seat: int | None, reading: bool = False) -> list[Place]:
    """Every card outside the seat's own hand. A spectator gets the mover's belief and the truth."""
    view = game.view(seat)
    believed, top = belief(view, reading=reading), view.settings.top_number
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


def positions(record: GameRecord, start: int, stop: int) -> Iterator[Game]:
    """The game after `start` moves, after one more, and so on to `stop`. Use each at once."""
    game = record.replay(start)
    for action in record.moves[start:stop]:
        yield game
        game.step(action)
    yield record.replay(stop)  # only a replay knows of a forfeit


def win_chances(
    record: GameRecord, seat: int | None, start: int, stop: int
) -> dict[int, list[float]]:
    """By side, for each of `positions`. A spectator gets each side's mean over its own seats."""
    settings = record.settings
    seats = range(settings.num_players) if seat is None else [seat]
    views = [game.view(one) for game in positions(record, start, stop) for one in seats]
    chances = win_probability_of_each(views).reshape(-1, len(seats))
    sides = np.array(seats) % settings.num_sides
    return {int(side): chances[:, sides == side].mean(1).round(4).tolist() for side in sides}


def may_follow(seat: int | None, mover: int) -> bool:
    """Whether `seat` may see the mover's options, or an opinion of them: both hint at cards."""
    return seat is None or seat == mover


def shows_as_unfinished(record: GameRecord, seat: int | None, move: int) -> bool:
    """A seat learns that only at the end."""
    return record.result is None and (seat is None or move == len(record.moves))


class Analysis:
    def __init__(self, record: GameRecord) -> None:
        self.record = record
        self._advisers: dict[tuple[str, int], Adviser] = {}

    def advice(self, spec: str, view: View) -> Advice:
        """What the agent would play in `view`, one of the record's. It sees no other seat's."""
        own = (seen for seen, _ in self.record.decisions() if seen.seat == view.seat)
        adviser = self._advisers.setdefault((spec, view.seat), Adviser(spec, own))
        try:
            return adviser.advice(view.moves_made)
        except ValueError:
            self._advisers.pop((spec, view.seat), None)  # the failure may have spoilt its memory
            raise
