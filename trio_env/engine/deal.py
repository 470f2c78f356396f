"""Seeded and chosen deals."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct, struct
from trio_env._util.checks import check_int
from trio_env.engine.settings import Settings
from trio_env.engine.state import COPIES, TOP_NUMBER, rules_of
from trio_env.engine.streams import Key, uniform

# The hands one after another, then the middle.
DECK = struct(cards=("i1", COPIES * TOP_NUMBER), first_player="i1")


@compiled
def shuffle(deck: Struct, rules: Struct, key: Key) -> None:
    for place in range(COPIES * rules.top_number):
        other = int(uniform(key, place + 1) * (place + 1))
        deck.cards[place] = deck.cards[other]
        deck.cards[other] = place // COPIES + 1
    deck.first_player = int(uniform(key, 0) * rules.num_players)


@kernel
def _shuffle_one(decks: Array, rules: Array, key: Key) -> None:
    shuffle(decks[0], rules[0], key)


@dataclass(frozen=True)
class Deal:
    """Every card's place at the start of a game, and who moves first.

    A deal is checked against the table when a game starts from it.

    Args:
        hands: The numbers in each seat's hand.
        middle: The number at each place in the middle. The standard team tables have none.
        first_player: The seat that takes the first turn.
    """

    hands: tuple[tuple[int, ...], ...]
    middle: tuple[int, ...] = ()
    first_player: int = 0

    @classmethod
    def from_key(cls, settings: Settings, key: Key) -> "Deal":
        """Shuffle and deal the cards.

        Args:
            settings: The table to deal for.
            key: A `numpy.uint64`. The same key always gives the same deal.

        Returns:
            The deal, with each hand sorted.
        """
        deck, size = bytearray(DECK.itemsize), settings.hand_size
        _shuffle_one(np.frombuffer(deck, DECK), rules_of(settings), key)
        in_hands = settings.num_players * size
        hands = [tuple(sorted(deck[start : start + size])) for start in range(0, in_hands, size)]
        return cls(tuple(hands), tuple(deck[in_hands : in_hands + settings.middle_size]), deck[-1])

    @classmethod
    def checked(cls, settings: Settings, hands: Any, middle: Any, first_player: Any) -> "Deal":
        """Make a deal, and check that it fits a table.

        Args:
            settings: The table that the deal is for.
            hands: The numbers in each seat's hand, in any order.
            middle: The number at each place in the middle.
            first_player: The seat that takes the first turn.

        Returns:
            The deal, with each hand sorted.

        Raises:
            ValueError: If a size is wrong, or some number does not occur exactly three times.
        """
        hands = _listed("hands", hands, settings.num_players, "hands", settings)
        deal = cls(
            tuple(
                tuple(sorted(_cards(f"hands[{seat}]", hand, settings.hand_size, settings)))
                for seat, hand in enumerate(hands)
            ),
            _cards("middle", middle, settings.middle_size, settings),
            check_int("first_player", first_player, 0, settings.num_players - 1),
        )
        counts = Counter(deal._in_deck_order())
        wrong = [n for n in range(1, settings.top_number + 1) if counts[n] != COPIES]
        if wrong:
            found = ", ".join(f"{counts[number]} of number {number}" for number in wrong)
            raise ValueError(f"a deal needs three of each number, but this one has {found}")
        return deal

    def _in_deck_order(self) -> list[int]:
        return [card for cards in (*self.hands, self.middle) for card in cards]

    def deck(self) -> Array:
        """Pack the deal for the engine.

        Returns:
            An array of one record, which holds the hands, the middle and the first player.
        """
        deck = bytearray(self._in_deck_order()).ljust(DECK.itemsize, b"\0")
        deck[-1] = self.first_player
        return np.frombuffer(deck, DECK)


def _listed(name: str, values: Any, length: int, what: str, settings: Settings) -> list[Any]:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list | tuple):
        raise ValueError(f"{name} must be a list of {length} {what}, not {values!r}")
    if len(values) != length:
        raise ValueError(f"{name} must hold {length} {what} on {settings.name}, not {len(values)}")
    return list(values)


def _cards(name: str, values: Any, length: int, settings: Settings) -> tuple[int, ...]:
    cards = _listed(name, values, length, "cards", settings)
    return tuple(check_int(f"a card in {name}", card, 1, settings.top_number) for card in cards)
