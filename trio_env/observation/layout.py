"""The named parts of an observation. `table`, `recall` and `belief` each append to the last.

Seats count from the viewer, who is 0. An axis of 12 is `number - 1`, and one of 22 follows the
revealing actions as the viewer would play them. All values lie between 0 and 1.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from trio_env._native.structs import Array, struct
from trio_env._util.checks import check_choice

Parts = dict[str, tuple[tuple[int, ...], str]]

_TABLE: Parts = {
    "players": ((5,), "one-hot: 2 to 6 players"),
    "mode": ((3,), "one-hot: simple, spicy, nana"),
    "teams": ((1,), "1 on team tables"),
    "phase": ((3,), "one-hot: reveal, swap, over"),
    "on_move": ((6,), "one-hot: the seat on move"),
    "next_turn": ((6,), "one-hot during swaps: whose turn comes after them"),
    "hand": ((12, 3), "own hand: at least 1, 2, 3 copies; face-up cards included"),
    "hand_sizes": ((6,), "cards in each hand / 10; face-up cards included"),
    "in_middle": ((10,), "places that still hold a card"),
    "numbers_left": ((12,), "numbers that are still in play"),
    "trios": ((6, 12), "the trios that each seat took"),
    "face_up_number": ((12,), "one-hot: the number being collected"),
    "face_up_count": ((2,), "at least 1, 2 cards are face up"),
    "face_up_sources": ((22,), "face-up cards from each source / 2"),
    "offer": ((12,), "one-hot: own offer in the swaps under way"),
    "recent_sources": ((6, 3, 22), "each seat's reveals since the viewer last moved, in order"),
    "recent_number": ((6, 12), "the number that those reveals collected"),
    "recent_miss": ((6, 12), "the number that ended that turn"),
    "recent_swaps": ((7, 3), "teams that swapped before those turns, and after each seat's"),
    "recent_gave": ((12,), "the card that the viewer just gave"),
    "recent_received": ((12,), "the card that the viewer just received"),
}
_RECALL: Parts = {
    "at_least": ((6, 12), "copies known to be in each hand / 3; row 0 is what others saw of yours"),
    "at_most": ((6, 12), "copies that each hand can hold at most / 3; row 0 likewise"),
    "team_at_least": ((3, 12), "copies known to be with each team at its last swap / 3"),
    "middle": ((10, 12), "one-hot: the number seen at each place"),
    "next_number": ((22,), "the number that each reveal is known to show / 12, or 0"),
    "next_matches": ((22,), "that number is the one being collected"),
    "next_copies": ((22,), "copies of that number known to be within reach / 3"),
}
_BELIEF: Parts = {
    "belief": ((22, 12), "the probability that each reveal shows each number"),
    "trio_chance": ((22,), "the chance of a trio this turn, going on with each reveal"),
}
_ODDS: Parts = {
    "trio_share": ((22,), "each reveal's chance of a trio this turn, as a share of the best one's"),
    "trio_root": ((22,), "the square root of that chance"),
    "is_best": ((22,), "`trio_share` is above 0.999"),
    "win_root": ((22,), "the square root of its chance of a trio that wins the game"),
    "contested": ((22,), "`trio_root`, with each number weighed by its copies in public reach / 2"),
    "certainty": ((22,), "the chance of its likeliest number: 1 if the viewer knows the card"),
    "gives": ((22,), "if it ends the turn with a card new to the others: its public copies / 2"),
    "gains": ((22,), "likewise for a card new to the viewer: copies only the viewer knows / 2"),
    "offer_held": ((12,), "during swaps: own copies of each number / 3"),
    "offer_at_end": ((12,), "it is the viewer's lowest or highest card"),
    "offer_lands": ((12,), "the chance that it would lie at an end of the partner's hand"),
    "offer_reach": ((12,), "its expected copies within the viewer's reach once it is given / 3"),
    "offer_uncovers": ((12,), "copies within reach of the number that giving it uncovers / 3"),
    "best_trio": ((1,), "the best reveal's chance of a trio"),
    "face_up_count": ((2,), "at least 1, 2 cards are face up"),
    "target_wins": ((2,), "the number being collected wins for the viewer's side; for a rival"),
    "target_public": ((1,), "its copies in public reach / 3"),
    "target_links": ((1,), "numbers in play that it is connected to / 2, where that wins"),
    "own_trios": ((2,), "the viewer's side has at least 1, 2 trios"),
    "rival_trios": ((2,), "some other side has at least 1, 2 trios"),
    "hand_size": ((1,), "own cards / 10"),
    "stale": ((1,), "rounds since anything new was shown / 2, at most 1"),
    "swapping": ((1,), "1 during swaps, when the reveals' parts hold zeros"),
    "waiting": ((1,), "the viewer is not on move, or the game is over"),
    "players": ((1,), "players / 6"),
    "teams": ((1,), "1 on team tables"),
    "mode": ((3,), "one-hot: simple, spicy, nana"),
}
_HIDDEN_CARDS: Parts = {
    "all_hands": ((6, 12), "copies in each hand / 3"),
    "all_middle": ((10, 12), "one-hot: the number at each place"),
    "all_offers": ((6, 12), "one-hot: each seat's offer in the swaps under way"),
    "all_next": ((12, 12), "one-hot: the next card at each hand's low and high end"),
}


class Layout(Mapping[str, slice]):
    """Maps the name of each part of an observation to its slice of the flat array.

    Get a layout from `observation_layout`. Print it to see a table that explains every part.

    Args:
        parts: The shape and the meaning of each part, by name and in order.

    Attributes:
        size: The number of values in one observation.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._struct = struct(**{name: ("f4", shape) for name, (shape, _) in parts.items()})
        self._slices: dict[str, slice] = {}
        self.size = 0
        for name, (shape, _) in parts.items():
            self._slices[name] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    def __getitem__(self, name: str) -> slice:
        return self._slices[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def __str__(self) -> str:
        rows = [
            f"| `{name}` | {self[name].start}:{self[name].stop} "
            f"| {' × '.join(map(str, shape))} | {meaning} |"
            for name, (shape, meaning) in self._parts.items()
        ]
        return "\n".join(["| Part | Slice | Shape | Meaning |", "|---|---|---|---|", *rows])

    def split(self, observation: Array) -> dict[str, Array]:
        """Split observations into their named parts.

        Args:
            observation: One flat observation, or an array whose last axis holds observations.

        Returns:
            Each part by name, in its own shape after any leading axes.

        Raises:
            ValueError: If the last axis does not have `size` values.
        """
        flat = np.asarray(observation)
        if flat.shape[-1:] != (self.size,):
            raise ValueError(f"this layout has {self.size} values, but the shape is {flat.shape}")
        return {
            name: flat[..., self[name]].reshape(*flat.shape[:-1], *shape)
            for name, (shape, _) in self._parts.items()
        }


LAYOUTS = {
    "table": Layout(_TABLE),
    "recall": Layout(_TABLE | _RECALL),
    "belief": Layout(_TABLE | _RECALL | _BELIEF),
    "odds": Layout(_ODDS),
}

HIDDEN_CARDS_LAYOUT = Layout(_HIDDEN_CARDS)
STATE_LAYOUT = Layout(
    _HIDDEN_CARDS | {"turn": ((1,), "finished turns / max_turns")} | _TABLE | _RECALL
)
"""The layout of `state()`, which shows every card to a critic. Seats count from `player_0`."""


def observation_layout(level: str = "recall") -> Layout:
    """Get the named parts of an observation level.

    Args:
        level: "table", "recall", "belief" or "odds".

    Returns:
        A mapping from each part's name to its slice. It also has `size` and `split`.

    Raises:
        ValueError: If there is no such level.
    """
    check_choice("observation", level, LAYOUTS)
    return LAYOUTS[level]
