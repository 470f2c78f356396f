"""What can be said of a move without a judge: that it is another's twin, or plainly a mistake.

Both functions take the view of the seat on move, or a batch of them, and go by that alone.
"""

import functools

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.rules import win_by
from trio_env.engine.settings import Settings
from trio_env.engine.state import (
    BY_NUMBER,
    FIRST_MIDDLE,
    NUM_SOURCES,
    PUBLIC,
    UNDECIDED,
    rules_of,
    settings_of,
)
from trio_env.knowledge.view import View, check_view
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.layout import observation_layout
from trio_env.observation.views import Views

# A move is at most one of these: the first that fits.
MISTAKES = {
    "left_sure_win": "left a sure win",
    "left_sure_trio": "left a sure trio",
    "known_miss": "turned a card known to miss when another could match",
}
_SURE = 1 - 1e-6


def same_moves(view: View | Views) -> Array:
    """For each of the 35 actions, the lowest one that is the same move; a row for each view.

    Alike are the unseen middle places, those seen to hold one number, and a last card's two ends.
    """
    records = _records_of(view)
    public, legal = records["public"], masks_of(records).astype(bool)
    lowest = np.tile(np.arange(NUM_ACTIONS), (len(records), 1))

    middle, seen = slice(FIRST_MIDDLE, NUM_SOURCES), records["recall"]["middle"]
    alike = (seen[:, :, None] == seen[:, None, :]) & legal[:, None, middle]
    lowest[:, middle] = FIRST_MIDDLE + alike.argmax(2)

    face_up = public["face_up"][:, :FIRST_MIDDLE]
    cards_left = public["hand_sizes"] - face_up[:, ::2] - face_up[:, 1::2]
    seats = records["seat"][:, None] + np.arange(cards_left.shape[1])
    seats %= public["rules"]["num_players"][:, None]
    lowest[:, 1:FIRST_MIDDLE:2] -= np.take_along_axis(cards_left, seats, 1) == 1

    lowest = np.where(legal, lowest, np.arange(NUM_ACTIONS))
    return lowest if isinstance(view, Views) else np.asarray(lowest[0])


def find_mistakes(view: View | Views) -> dict[str, Array]:
    """For each name in `MISTAKES`, a mask of the 35 actions that would be it; a row for each view.

    Such a move may still be deliberate: a known miss gives nothing away.
    """
    records = _records_of(view)
    parts = observation_layout("belief").split(encode_views(records, "belief"))
    legal = masks_of(records)[:, :NUM_SOURCES].astype(bool)
    shows, collected = parts["belief"], parts["face_up_number"][:, None]

    takes_trio = legal & (parts["trio_chance"] > _SURE)
    wins = takes_trio & ((shows * _winning_numbers(records)[:, None]).sum(2) > _SURE)
    may_match = legal & ((shows * collected).sum(2) > 0)

    mistakes, open_moves = {}, legal
    for name, better in zip(MISTAKES, (wins, takes_trio, may_match), strict=True):
        wrong = open_moves & ~better & better.any(1, keepdims=True)
        open_moves = open_moves & ~wrong
        mask = np.pad(wrong, ((0, 0), (0, NUM_ACTIONS - NUM_SOURCES)))
        mistakes[name] = mask if isinstance(view, Views) else mask[0]
    return mistakes


def _records_of(view: View | Views) -> Array:
    return view._records if isinstance(view, Views) else check_view(view)._record


def _winning_numbers(records: Array) -> Array:
    """[row, number - 1]: whether that trio would win the game for the viewer's side."""
    public = records["public"]
    sides = records["seat"] % public["rules"]["num_sides"]
    trios = public["trios"][np.arange(len(records)), sides]
    tables = map(settings_of, public["rules"])
    return np.array(list(map(_numbers_that_win, tables, trios.tolist())))


@functools.cache
def _numbers_that_win(settings: Settings, trios: int) -> Array:
    public = np.zeros(1, PUBLIC)[0]
    public["rules"], public["trios"][0] = rules_of(settings)[0], trios
    return np.array([win_by(public, 0, number) != UNDECIDED for number in range(1, BY_NUMBER)])
