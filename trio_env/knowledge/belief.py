"""`belief` and `sample_deals`: where the hidden cards may be, given a view."""

import os
from typing import NamedTuple

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.lanes import Scratch, first_lane
from trio_env._native.structs import Array, Struct
from trio_env._util.checks import check_int
from trio_env.engine.actions import action_for
from trio_env.engine.rules import can_reveal
from trio_env.engine.state import BY_NUMBER, FIRST_MIDDLE, MAX_PLACES, NUM_SOURCES, TOP_NUMBER
from trio_env.knowledge.approximate import belief_struct, first_sweep, solve_holder, span
from trio_env.knowledge.evidence import (
    FILLS,
    FIRST_ROW,
    HOLDERS,
    MIDDLE,
    SPANS_SHAPE,
    gather_evidence,
)
from trio_env.knowledge.exact import ExactBelief
from trio_env.knowledge.hints import NO_HINTS, weigh_hints
from trio_env.knowledge.swaps import COUNTS
from trio_env.knowledge.view import View, cards_of, check_view

Seed = int | np.random.Generator | None
# True for the newest reader, a shipped reader's name, or a file of `trio-fit reading`.
Reading = bool | str | os.PathLike[str]
_belief = Scratch(belief_struct(1))


class Belief(NamedTuple):
    """The probability of each number at each place.

    The last axis of each array is `number - 1`. A row sums to 1, or holds zeros where there is
    no card.

    Attributes:
        hands: Shape `[players, dealt hand size, 12]`, by seat and by place from the low end.
        middle: Shape `[places, 12]`, by place in the middle.
        reveals: Shape `[22, 12]`: what each of the viewer's revealing actions would show.
    """

    hands: Array
    middle: Array
    reveals: Array


class SampledDeal(NamedTuple):
    """Where the cards that are still in play might be now.

    Attributes:
        hands: The numbers in each seat's hand, from low to high.
        middle: The number at each place in the middle, or None where the card has been taken.
    """

    hands: tuple[tuple[int, ...], ...]
    middle: tuple[int | None, ...]


@kernel
def _write_approximate_spans(
    beliefs: Array, views: Array, hints: Array, rows: Array, spans: Array
) -> None:
    belief, evidence = beliefs[0], beliefs[0].evidence
    gather_evidence(evidence, views, rows)
    weigh_hints(evidence, hints, rows)
    first_sweep(belief)
    for index in range(evidence.num_holders):
        holder = evidence.order[index]
        solve_holder(belief, holder)
        for number in range(1, BY_NUMBER):
            for copies in range(COUNTS):
                for lower in range(evidence.most_room[holder] - copies + 1):
                    spans[holder, number, lower, copies] = first_lane(
                        span(belief, number, lower, copies)
                    )


@compiled
def _write_hand(spans: Array, known: Array, places: Array) -> None:
    known_below = 0
    for number in range(1, BY_NUMBER):
        for copies in range(COUNTS):
            for lower in range(FILLS):
                chance = spans[number, lower, copies]
                if chance:
                    start = known_below + lower
                    for place in range(start, start + known[number] + copies):
                        places[place, number - 1] += chance
        known_below += known[number]


@compiled
def _write_middle(spans: Array, view: Struct, places: Array) -> None:
    in_middle, known, unseen = view.public.in_middle, view.recall.middle, 0
    for place in range(MAX_PLACES):
        unseen += in_middle[place] and not known[place]
    for number in range(1, BY_NUMBER):
        expected = 0.0
        for copies in range(1, COUNTS):
            for lower in range(unseen):
                expected += spans[number, lower, copies] * copies
        for place in range(MAX_PLACES):
            if in_middle[place]:
                chance = known[place] == number if known[place] else expected / unseen
                places[place, number - 1] = chance


@kernel
def _write_places(spans: Array, views: Array, places: Array, reveals: Array) -> None:
    view, public = views[0], views[0].public
    for seat in range(public.rules.num_players):
        _write_hand(spans[seat], view.hands[seat].at_least, places[seat])
    _write_middle(spans[MIDDLE], view, places[MIDDLE])
    for source in range(NUM_SOURCES):
        if can_reveal(public, source):
            holder, place = MIDDLE, source - FIRST_MIDDLE
            if source < FIRST_MIDDLE:
                holder, depth = source >> 1, public.face_up[source]
                place = public.hand_sizes[holder] - 1 - depth if source & 1 else depth
            action = action_for(source, view.seat, public.rules.num_players)
            for number in range(TOP_NUMBER):
                reveals[action, number] = places[holder, place, number]


def hints_for(view: View, reading: Reading) -> Array:
    if not isinstance(reading, bool | np.bool_ | str | os.PathLike):
        raise TypeError(f"reading must be True, False or a reader's name or path: {reading!r:.40}")
    if isinstance(reading, bool | np.bool_) and not reading:
        return NO_HINTS
    from trio_env.knowledge.reading.reader import READER

    path = reading if isinstance(reading, str | os.PathLike) else None
    return READER.load(path).read_view(view)


def belief(view: View, exact: bool = True, *, reading: Reading = False) -> Belief:
    """Compute the probability of each number at each place, given what one seat has seen.

    Args:
        view: The view of any seat, on move or not.
        exact: False gives the faster approximation that the bots and the observations use.
        reading: Whether to also draw conclusions from the other players' choices. True uses the
            newest reader. `"reading-v1"` and `"reading-v2"` name one whose values never change.
            A path uses a file that `trio-fit reading` made.

    Returns:
        The probabilities for the hands, for the middle and for each revealing action.

    Raises:
        TypeError: If `view` is not a `View`, or `reading` is not a bool, a name or a path.
        ValueError: If the reader cannot be loaded, or was not fitted on the view's table.
    """
    hints = hints_for(check_view(view), reading)
    if exact:
        spans = ExactBelief(view._record, hints).spans()
    else:
        spans = np.zeros(SPANS_SHAPE)
        _write_approximate_spans(_belief.array, view._record, hints, FIRST_ROW, spans)
    places = np.zeros((HOLDERS, MAX_PLACES, TOP_NUMBER))
    reveals, settings = np.zeros((NUM_SOURCES, TOP_NUMBER)), view.settings
    _write_places(spans, view._record, places, reveals)
    hands = places[: settings.num_players, : settings.hand_size]
    return Belief(hands, places[MIDDLE, : settings.middle_size], reveals)


def sample_deals(
    view: View, count: int = 1, seed: Seed = None, *, reading: Reading = False
) -> list[SampledDeal]:
    """Draw the hidden cards from the exact belief. Each draw fits everything in the view.

    Args:
        view: The view of any seat, on move or not.
        count: The number of independent draws, at most 1,000,000.
        seed: A seed or a NumPy generator. None gives other draws in every call.
        reading: Whether to also draw conclusions from the other players' choices. True uses the
            newest reader. `"reading-v1"` and `"reading-v2"` name one whose values never change.
            A path uses a file that `trio-fit reading` made.

    Returns:
        A list of `count` deals.

    Raises:
        TypeError: If `view` is not a `View`, or `reading` is not a bool, a name or a path.
        ValueError: If `count` is out of range, or the reader cannot be loaded or was not fitted
            on the view's table.
    """
    check_view(view)
    count, rng = check_int("count", count, 0, 1_000_000), np.random.default_rng(seed)
    settings, known, places = view.settings, view.known_middle, view.middle_places
    placed = view._record["hands"]["at_least"][0, : settings.num_players]
    unseen = [place for place in places if place not in known]
    deals = []
    for loose in ExactBelief(view._record, hints_for(view, reading)).sample(count, rng):
        shuffled = rng.permutation(np.array(cards_of(loose[MIDDLE]), int)).tolist()
        middle = known | dict(zip(unseen, shuffled, strict=True))
        hands = tuple(map(cards_of, placed + loose[: settings.num_players]))
        deals.append(SampledDeal(hands, tuple(map(middle.get, range(settings.middle_size)))))
    return deals
