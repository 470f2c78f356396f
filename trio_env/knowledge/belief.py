"""The public face of belief: probabilities and sampled deals, from a view."""

from typing import NamedTuple

import numpy as np

from trio_env.compiling import kernel
from trio_env.engine.actions import source_of
from trio_env.engine.settings import check_whole
from trio_env.engine.state import BY_NUMBER, FIRST_MIDDLE, MAX_PLACES, NUM_SOURCES
from trio_env.engine.structs import Array
from trio_env.knowledge.approximate import approximate_belief
from trio_env.knowledge.evidence import (
    BELIEF,
    HOLDERS,
    MIDDLE,
    write_hand_place,
    write_middle_place,
    write_next_cards,
)
from trio_env.knowledge.exact import ExactBelief
from trio_env.knowledge.view import View, cards_of, check_view

Seed = int | np.random.Generator | None


class Belief(NamedTuple):
    """Probabilities of the numbers; the last axis is `number - 1`. Empty places hold zeros."""

    hands: Array  # [seat, place from the low end, 12]
    middle: Array  # [place, 12]
    reveals: Array  # [22, 12]: what each revealing action of the viewer would show


class SampledDeal(NamedTuple):
    """Where the cards still in play might be now."""

    hands: tuple[tuple[int, ...], ...]
    middle: tuple[int | None, ...]  # None where a card has been taken


@kernel
def _approximate(beliefs: Array, views: Array) -> None:
    approximate_belief(beliefs[0], views[0])


@kernel
def _write_places(beliefs: Array, views: Array, places: Array, reveals: Array) -> None:
    belief, view, rules = beliefs[0], views[0], views[0].public.rules
    for seat in range(rules.num_players):
        for place in range(view.public.hand_sizes[seat]):
            write_hand_place(belief, view, seat, place, places[seat, place])
    for place in range(rules.middle_size):
        if view.public.in_middle[place]:
            write_middle_place(belief, view, place, places[MIDDLE, place])
    by_source = np.zeros((NUM_SOURCES, BY_NUMBER))
    write_next_cards(belief, view, by_source)
    for action in range(NUM_SOURCES):
        if action < 2 * rules.num_players or action >= FIRST_MIDDLE:
            source = source_of(action, view.seat, rules.num_players)
            for number in range(1, BY_NUMBER):
                reveals[action, number] = by_source[source, number]


def belief(view: View, exact: bool = True) -> Belief:
    """The probability of each number at each place, given the cards that the seat has seen.

    It reads nothing into the other players' choices. `exact=False` gives the fast approximation
    that the bots and the `belief` observation use.
    """
    check_view(view)
    if exact:
        solved = ExactBelief(view._record).spans()
    else:
        solved = np.empty(1, BELIEF)
        _approximate(solved, view._record)
    places, reveals = np.zeros((HOLDERS, MAX_PLACES, BY_NUMBER)), np.zeros((NUM_SOURCES, BY_NUMBER))
    _write_places(solved, view._record, places, reveals)
    settings = view.settings
    return Belief(
        places[: settings.num_players, : settings.hand_size, 1:],
        places[MIDDLE, : settings.middle_size, 1:],
        reveals[:, 1:],
    )


def sample_deals(view: View, count: int = 1, seed: Seed = None) -> list[SampledDeal]:
    """Independent draws from the exact belief. Each fits everything in the view."""
    check_view(view)
    count, rng = check_whole("count", count, 0, 1_000_000), np.random.default_rng(seed)
    settings, known, places = view.settings, view.known_middle, view.middle_places
    placed = view._record["hands"]["at_least"][0, : settings.num_players]
    unseen = [place for place in places if place not in known]
    deals = []
    for loose in ExactBelief(view._record).sample(count, rng):
        shuffled = rng.permutation(np.array(cards_of(loose[MIDDLE]), int)).tolist()
        middle = known | dict(zip(unseen, shuffled, strict=True))
        hands = tuple(map(cards_of, placed + loose[: settings.num_players]))
        deals.append(SampledDeal(hands, tuple(map(middle.get, range(settings.middle_size)))))
    return deals
