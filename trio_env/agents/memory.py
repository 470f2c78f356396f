"""`memory`: perfect recall and no probabilities."""

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct
from trio_env.agents.base import BatchAgent
from trio_env.engine.actions import DECLINE, OFFER, action_for
from trio_env.engine.rules import can_reveal, open_connections, win_by
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    FIRST_MIDDLE,
    NUM_SOURCES,
    SWAPPING,
    TOP_NUMBER,
    UNDECIDED,
)
from trio_env.engine.streams import Key, uniform
from trio_env.knowledge.offers import grip_gained, partner_of
from trio_env.knowledge.recall import copies_in, count_reachable, known_next_card
from trio_env.observation.views import Views, check_views

# Reveals are ranked by kind first. Within a kind, likelier places come first, then chance decides.
_SURE_TRIO, _MAY_MATCH, _UNSEEN, _BEHIND_SEEN, _SEEN, _OWN = 500, 400, 300, 200, 100, 0


@compiled
def memory_action(view: Struct, key: Key) -> int:
    public = view.public
    reachable = count_reachable(public, view.hands, view.recall.middle)
    if public.phase == SWAPPING:
        return _choose_offer(view, reachable, key)
    best, best_rank = 0, -1.0
    for source in range(NUM_SOURCES):
        if can_reveal(public, source):
            rank = _rank_reveal(view, reachable, source) + 0.5 * uniform(key, source)
            if rank > best_rank:
                best, best_rank = source, rank
    return action_for(best, view.seat, public.rules.num_players)


@compiled
def _desire(view: Struct, number: int) -> int:
    """Highest for a trio that wins, then for one that leaves connections open."""
    public = view.public
    if win_by(public, view.seat % public.rules.num_sides, number) != UNDECIDED:
        return 4
    return 1 + open_connections(public, number)


@compiled
def _has_room_for(view: Struct, seat: int, number: int) -> bool:
    """Whether a copy of `number` that has not been placed could be in this hand."""
    placed = 0
    for other in range(view.public.rules.num_players):
        placed += view.hands[other].at_least[number]
    for place in range(view.public.rules.middle_size):
        placed += view.recall.middle[place] == number
    return placed < COPIES and view.hands[seat].at_most[number] > view.hands[seat].at_least[number]


@compiled
def _numbers_before(view: Struct, source: int, number: int) -> int:
    """How many other numbers could lie between a hand's end and `number`."""
    first, last = (number + 1, BY_NUMBER) if source & 1 else (1, number)
    count = 0
    for other in range(first, last):
        count += _has_room_for(view, source >> 1, other)
    return count


@compiled
def _rank_reveal(view: Struct, reachable: int, source: int) -> int:
    target, holder = view.public.target, source >> 1
    known = known_next_card(view.public, view.hands, view.recall.middle, source)
    fits = known != 0 and (not target or known == target)
    if fits and copies_in(reachable, known) == COPIES:
        return _SURE_TRIO + 2 * _desire(view, known) + int(holder != view.seat)
    if holder == view.seat:
        return _OWN
    if source >= FIRST_MIDDLE:
        return _SEEN if known else (_MAY_MATCH + 9 if target else _UNSEEN + 1)
    if known:
        if not fits or not _has_room_for(view, holder, known):
            return _SEEN
        return _MAY_MATCH + 8 if target else _BEHIND_SEEN
    if target:
        if not _has_room_for(view, holder, target):
            return _UNSEEN
        return _MAY_MATCH + TOP_NUMBER - _numbers_before(view, source, target)
    # Open at the end whose first possible numbers have the most copies within reach.
    rank, weight = _UNSEEN + 2, 3
    for steps in range(TOP_NUMBER):
        number = TOP_NUMBER - steps if source & 1 else steps + 1
        if weight and _has_room_for(view, holder, number):
            rank += weight * copies_in(reachable, number)
            weight -= 1
    return rank


@compiled
def _choose_offer(view: Struct, reachable: int, key: Key) -> int:
    partner = partner_of(view)
    best, best_value = DECLINE, -0.01
    for number in range(1, BY_NUMBER):
        if view.hand[number]:
            lands = 0.0
            for high in range(2):
                end = view.hands[partner].ends[high]
                beyond_end = number >= end if high else number <= end
                if beyond_end if end else _numbers_before(view, 2 * partner + high, number) <= 1:
                    lands = 1.0
            value = uniform(key, number) / 100
            for held in range(1, BY_NUMBER):
                if view.hand[held]:
                    value += _desire(view, held) * grip_gained(view, reachable, number, lands, held)
            if value > best_value:
                best, best_value = OFFER + number, value
    return best


@kernel
def choose_by_memory(views: Array, row_keys: Array, actions: Array) -> None:
    for index in range(len(views)):
        actions[index] = memory_action(views[index], row_keys[index].move_key)


class MemoryBot(BatchAgent):
    def act_batch(self, views: Views) -> Array:
        actions = np.empty(len(check_views(views)), np.int64)
        choose_by_memory(views._records, views._row_keys, actions)
        return actions
