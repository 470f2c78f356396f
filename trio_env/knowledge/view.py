"""`View`: all that one seat may know, for people and for agents written in Python."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.settings import Settings
from trio_env.engine.state import (
    ENDINGS,
    EVENT,
    FIRST_MIDDLE,
    FORFEIT,
    MAX_PLACES,
    MAX_SEATS,
    MAX_TEAMS,
    NOBODY,
    PHASES,
    SWAPS,
    settings_of,
)
from trio_env.knowledge.recall import known_card
from trio_env.knowledge.tracking import VIEW, write_mask

_RESULTS = ("match", "miss", "trio")


class Reveal(NamedTuple):
    """A card that was shown to all players.

    Attributes:
        player: The seat that revealed the card.
        number: The number on the card.
        result: "match" if the turn went on. "miss" and "trio" end the turn.
        holder: The seat whose hand held the card, or None for the middle.
        end: The end of that hand, "low" or "high", or None for the middle.
        place: The card's place in the middle, or None for a hand.
    """

    player: int
    number: int
    result: str
    holder: int | None
    end: str | None
    place: int | None


class SwapRound(NamedTuple):
    """The end of a round of swaps.

    Attributes:
        teams: The teams that swapped cards.
    """

    teams: tuple[int, ...]


class OwnSwap(NamedTuple):
    """A swap between a seat and its partner. Only these two know the numbers.

    Attributes:
        event: The index of the round of swaps in `View.history`.
        gave: The number that the seat gave away.
        received: The number that the seat received.
    """

    event: int
    gave: int
    received: int


def _decode(kind: int, seat: int, source: int, number: int) -> Reveal | SwapRound:
    if kind == SWAPS:
        return SwapRound(tuple(team for team in range(MAX_TEAMS) if source >> team & 1))
    if source >= FIRST_MIDDLE:
        return Reveal(seat, number, _RESULTS[kind], None, None, source - FIRST_MIDDLE)
    return Reveal(seat, number, _RESULTS[kind], source >> 1, ("low", "high")[source & 1], None)


@kernel
def write_masks(views: Array, masks: Array) -> None:
    for index in range(len(views)):
        write_mask(views[index], masks[index])


@kernel
def _write_known_hands(views: Array, cards: Array) -> None:
    view = views[0]
    for seat in range(view.public.rules.num_players):
        size = view.public.hand_sizes[seat]
        for place in range(size):
            from_low = known_card(view.hands[seat], place, 0)
            cards[seat, place] = from_low or known_card(view.hands[seat], size - 1 - place, 1)


def cards_of(counts: Array) -> tuple[int, ...]:
    """A hand's sorted cards, from its count of each number."""
    return tuple(np.repeat(np.arange(len(counts)), counts).tolist())


class View:
    """All that one seat knows at one moment of a game.

    Get a view from `Game.view` or from an environment's `view`. It is a copy, so it never changes
    and has no path to the hidden cards. Views can be compared, hashed and pickled.

    Seats are absolute here: seat 0 is `player_0` in every view. Hands and hand sizes include the
    cards that lie face up in this turn.

    Args:
        record: The engine's record of the seat's knowledge. Only games make these.
        events: The engine's records of the public events so far.
    """

    __slots__ = ("_events", "_record")

    def __init__(self, record: Array, events: Array) -> None:
        self._record = record  # one VIEW
        self._events = events

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._as_bytes() == other._as_bytes()

    def __hash__(self) -> int:
        return hash(self._as_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _view_from_bytes, self._as_bytes()

    def __repr__(self) -> str:
        return f"View({self.settings.name}, seat={self.seat}, turn={self.turn}, hand={self.hand})"

    def _as_bytes(self) -> tuple[bytes, bytes]:
        return self._record.tobytes(), self._events.tobytes()

    @property
    def _public(self) -> Any:
        return self._record["public"][0]

    def _number(self, name: str) -> int:
        return int(self._record["public"][name].item())  # a tenth of the time that `_public` takes

    @property
    def settings(self) -> Settings:
        """The table, and its cap on turns."""
        return settings_of(self._record["public"]["rules"])

    @property
    def seat(self) -> int:
        """The seat whose view this is."""
        return int(self._record["seat"][0])

    @property
    def player(self) -> int:
        """The seat on move. Once the game is over, it is the seat that moved last."""
        return self._number("player")

    @property
    def phase(self) -> str:
        """The phase of the game: "reveal", "swap" or "over"."""
        return PHASES[self._number("phase")]

    @property
    def turn(self) -> int:
        """The number of finished turns."""
        return self._number("turn")

    @property
    def moves_made(self) -> int:
        """How many moves this seat has made. It is 0 at its first move of a game."""
        return int(self._record["public"]["moves_made"][0, self.seat])

    @property
    def hand(self) -> tuple[int, ...]:
        """The numbers in this seat's hand, from low to high."""
        return cards_of(self._record["hand"][0])

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """The number of cards in each seat's hand."""
        return tuple(self._record["public"]["hand_sizes"][0, : self.settings.num_players].tolist())

    @property
    def middle_places(self) -> tuple[int, ...]:
        """The places in the middle that still hold a card."""
        return tuple(np.flatnonzero(self._record["public"]["in_middle"][0]).tolist())

    @property
    def known_hands(self) -> tuple[tuple[int | None, ...], ...]:
        """Each hand from low to high, with None for a card whose number this seat cannot recall."""
        cards = np.zeros((MAX_SEATS, MAX_PLACES), np.int8)
        _write_known_hands(self._record, cards)
        return tuple(
            tuple(card or None for card in cards[seat, :size].tolist())
            for seat, size in enumerate(self.hand_sizes)
        )

    @property
    def known_middle(self) -> dict[int, int]:
        """The number at each middle place that has been revealed and still holds its card."""
        numbers = self._record["recall"]["middle"][0].tolist()
        return {place: number for place, number in enumerate(numbers) if number}

    @property
    def face_up(self) -> tuple[Reveal, ...]:
        """The cards revealed so far in this turn."""
        events = self.last_events(self._number("num_face_up"))
        return tuple(event for event in events if isinstance(event, Reveal))

    @property
    def trios(self) -> tuple[tuple[int, ...], ...]:
        """The numbers that each seat has taken."""
        taken_by = self._record["public"]["taken_by"][0]
        seats = range(self.settings.num_players)
        return tuple(tuple(np.flatnonzero(taken_by == seat).tolist()) for seat in seats)

    @property
    def history(self) -> tuple[Reveal | SwapRound, ...]:
        """Every public event so far, oldest first."""
        return self.last_events(len(self._events))

    def last_events(self, count: int) -> tuple[Reveal | SwapRound, ...]:
        """Get the end of `history`, at a cost that does not grow with the game.

        Args:
            count: The most events to return.

        Returns:
            The latest public events, oldest first.
        """
        events = self._events[max(len(self._events) - count, 0) :]
        return tuple(_decode(*event) for event in events.tolist())

    @property
    def offer(self) -> int | None:
        """The number that this seat has offered in the current round of swaps, or None."""
        return int(self._record["offer"][0]) or None

    @property
    def swaps(self) -> tuple[OwnSwap, ...]:
        """The swaps that this seat has made with its partner, oldest first."""
        partnership = self._record["partnership"][0]
        swaps = partnership["swaps"][: partnership["num_swaps"]]
        return tuple(OwnSwap(*(int(swap[name]) for name in OwnSwap._fields)) for swap in swaps)

    @property
    def ending(self) -> str | None:
        """How the game ended, or None while it goes on.

        The endings are "sevens", "three_trios", "connected", "truncated" and "forfeit". Tables of
        other sizes also have "draw", when the cards run out, and "enough_trios", which stands for
        "three_trios" where another number of trios wins.
        """
        return ENDINGS[self._number("ending")]

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats with a positive payoff."""
        side, settings = self._number("deciding_side"), self.settings
        if side == NOBODY:
            return ()
        forfeited = self._number("ending") == FORFEIT
        seats = range(settings.num_players)
        return tuple(seat for seat in seats if (seat % settings.num_sides == side) != forfeited)

    @property
    def action_mask(self) -> Array:
        """An int8 array with a 1 for each of the 35 actions that this seat may play now.

        It is all zeros off turn. Once the game is over, only "decline" is set, because some
        toolkits fail on an empty mask.
        """
        masks = np.empty((1, NUM_ACTIONS), np.int8)
        write_masks(self._record, masks)
        return masks[0]

    @property
    def legal_actions(self) -> list[int]:
        """The actions that this seat may play now. There are none off turn, or after the end."""
        return [] if self.phase == "over" else self.action_mask.nonzero()[0].tolist()


def joined(records: Iterable[Array]) -> Array:
    """`np.concatenate` for VIEW records, which it would copy field by field."""
    return np.frombuffer(bytearray().join(some.view(np.uint8).data for some in records), VIEW)


def check_view(view: object) -> View:
    if not isinstance(view, View):
        raise TypeError(
            f"expected a View, not a {type(view).__name__}: get one from game.view(), "
            "or from env.unwrapped.view(agent)"
        )
    return view


def _view_from_bytes(record: bytes, events: bytes) -> View:
    return View(np.frombuffer(bytearray(record), VIEW), np.frombuffer(bytearray(events), EVENT))
