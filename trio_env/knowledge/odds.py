"""The odds of each view: what every reveal may show, and its chance of leading to a trio."""

from collections.abc import Iterator

import numpy as np

from trio_env._native import compiled, inlined, kernel
from trio_env._native.lanes import LANES, Scratch
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.rules import can_reveal
from trio_env.engine.state import BY_NUMBER, FIRST_MIDDLE, MAX_SEATS, NOBODY, NUM_SOURCES
from trio_env.knowledge.chances import UNSEEN, chances_struct, work_out_chances
from trio_env.knowledge.evidence import FIRST_ROW, HOLDERS, MIDDLE, kind_of_view, lanes_in
from trio_env.knowledge.hints import NO_HINTS
from trio_env.knowledge.recall import count_reachable
from trio_env.knowledge.swaps import COUNTS

ODDS = struct(
    # These two are filled in for every hand's ends, and for each middle place that can be
    # revealed and is its own `twin_of`.
    shows=("f8", (NUM_SOURCES, BY_NUMBER)),
    completes=("f8", (NUM_SOURCES, BY_NUMBER)),  # this turn, starting with this source
    best=("f8", BY_NUMBER),  # the same, starting with the best source
    # That a hand has [1, 2 or 3] loose copies at its low end, plus the same for its high end.
    at_an_end=("f8", (MAX_SEATS, BY_NUMBER, COUNTS)),
    reachable="i8",  # a tally of the copies that this seat knows how to reach
    public="i8",  # a tally of the copies that everyone knows how to reach
    first_unseen="i8",  # the source of the first unseen middle card, or NOBODY
    loose=("i8", BY_NUMBER),  # the copies that this seat cannot place
    room=("i8", HOLDERS),  # the cards of each holder that it does not know
)
_VIEWS_AT_ONCE = 8 * LANES  # their odds stay in the processor's cache until they are read
_chances, _chances_of_one = Scratch(chances_struct(LANES)), Scratch(chances_struct(1))
_odds_of_one = Scratch(ODDS)


def odds_of(
    views: Array, with_ends: bool = False, hints: Array = NO_HINTS
) -> Iterator[tuple[Array, Array]]:
    """Yield `rows` and the ODDS of `views[rows]`, until all VIEW records have had their turn.

    Each yield overwrites the odds of the one before. `at_an_end` is filled in only `with_ends`.
    With a reader's `hints`, they rest on the read belief.
    """
    order = FIRST_ROW
    if len(views) != 1:
        keys = np.empty(len(views), np.uint16)
        _write_sorting_keys(views, keys)
        order = keys.argsort(kind="stable")
    odds = np.empty(min(len(views), _VIEWS_AT_ONCE), ODDS)
    for start in range(0, len(views), _VIEWS_AT_ONCE):
        rows = order[start : start + _VIEWS_AT_ONCE]
        _write_odds(views, hints, rows, with_ends, _chances.array, odds)
        yield rows, odds


def odds_of_one(view: Array) -> Array:
    """The ODDS of one VIEW record, until the next call. This has its own, narrower machine code."""
    odds = _odds_of_one.array
    _write_odds(view, NO_HINTS, FIRST_ROW, False, _chances_of_one.array, odds)
    return odds


@compiled
def twin_of(odds: Struct, view: Struct, source: int) -> int:
    """The source that stands for `source`: unseen middle cards are all alike."""
    is_unseen = source >= FIRST_MIDDLE and not view.recall.middle[source - FIRST_MIDDLE]
    return odds.first_unseen if is_unseen else source


@kernel
def _write_sorting_keys(views: Array, keys: Array) -> None:
    """A block does the work that any of its lanes needs, so like should meet like."""
    for row in range(len(views)):
        public = views[row].public
        stage = public.target if public.target else BY_NUMBER + min(public.turn, 50)
        keys[row] = 64 * kind_of_view(views[row]) + stage


@kernel
def _write_odds(
    views: Array, hints: Array, rows: Array, with_ends: bool, chances: Array, odds: Array
) -> None:
    start = 0
    while start < len(rows):
        stop, kind = start + 1, kind_of_view(views[rows[start]])
        last = min(start + lanes_in(chances[0].belief.evidence), len(rows))
        while stop < last and kind_of_view(views[rows[stop]]) == kind:
            stop += 1
        work_out_chances(chances[0], views, hints, rows[start:stop])
        for index in range(start, stop):
            _copy_lane(chances[0], index - start, views[rows[index]], odds[index])
            if with_ends:
                _copy_ends(chances[0], index - start, odds[index])
        start = stop


@compiled
def _copy_lane(chances: Struct, lane: int, view: Struct, odds: Struct) -> None:
    public, evidence = view.public, chances.belief.evidence
    odds.reachable = count_reachable(public, view.hands, view.recall.middle)
    odds.public = count_reachable(public, view.recall.hands, view.recall.middle)
    odds.room[MIDDLE] = evidence.room[MIDDLE, lane]
    for number in range(1, BY_NUMBER):
        odds.loose[number] = evidence.loose[number, lane]
        odds.best[number] = chances.best[number, lane]
    for seat in range(public.rules.num_players):
        odds.room[seat] = evidence.room[seat, lane]
    for source in range(2 * public.rules.num_players):
        if can_reveal(public, source):
            _copy_source(chances, source, lane, odds, source)
        else:
            _clear_source(odds, source)
    odds.first_unseen = NOBODY
    for source in range(FIRST_MIDDLE + public.rules.middle_size - 1, FIRST_MIDDLE - 1, -1):
        known = view.recall.middle[source - FIRST_MIDDLE]
        if can_reveal(public, source) and known:
            _clear_source(odds, source)
            odds.shows[source, known], odds.completes[source, known] = 1.0, odds.best[known]
        elif can_reveal(public, source):
            odds.first_unseen = source
    if odds.first_unseen != NOBODY:
        _copy_source(chances, UNSEEN, lane, odds, odds.first_unseen)


@compiled
def _copy_ends(chances: Struct, lane: int, odds: Struct) -> None:
    for seat in range(chances.belief.evidence.num_players):
        for number in range(1, BY_NUMBER):
            for copies in range(1, COUNTS):
                odds.at_an_end[seat, number, copies] = chances.at_an_end[seat, number, copies, lane]


@compiled
def _clear_source(odds: Struct, source: int) -> None:
    for number in range(BY_NUMBER):
        odds.shows[source, number] = odds.completes[source, number] = 0.0


@inlined
def _copy_source(chances: Struct, row: int, lane: int, odds: Struct, source: int) -> None:
    for number in range(BY_NUMBER):
        odds.shows[source, number] = chances.shows[row, number, lane]
        odds.completes[source, number] = chances.completes[row, number, lane]
