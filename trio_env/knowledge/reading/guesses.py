"""Rough chances of what each source would show: far cheaper than belief, for use as features."""

from trio_env._native import compiled
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.rules import can_reveal, numbers_left
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    FIRST_MIDDLE,
    MAX_PLACES,
    MAX_SEATS,
    NOBODY,
)
from trio_env.knowledge.reading.onlooker import face_up_from
from trio_env.knowledge.recall import count_reachable

GUESSES = struct(
    loose=("i8", BY_NUMBER),  # the copies that have not been placed
    rank=("i8", BY_NUMBER),  # how many lower numbers are in play
    in_middle=("i8", BY_NUMBER),  # the copies that have been seen there
    numbers_left="i8",
    all_loose="i8",
    unseen="i8",  # in the middle
    reachable="i8",  # a tally
    rate=("f8", MAX_SEATS),  # the chance that a hand holds a loose copy for which it has room
    holds=("f8", (MAX_SEATS, BY_NUMBER)),  # some copy that is not face up
    clear=("f8", (FIRST_MIDDLE, BY_NUMBER)),  # no other card lies between an end and the number
)


@compiled
def make_guesses(guesses: Struct, public: Struct, hands: Array, middle: Array) -> None:
    """From the bounds `hands` and the seen cards `middle`, be they the public's or one seat's."""
    rules = public.rules
    guesses.reachable = count_reachable(public, hands, middle)
    guesses.unseen = guesses.all_loose = 0
    guesses.numbers_left = numbers_left(public)
    for number in range(BY_NUMBER):
        guesses.in_middle[number] = 0
    for place in range(MAX_PLACES):
        guesses.in_middle[middle[place]] += 1
        guesses.unseen += public.in_middle[place] != 0 and middle[place] == 0
    rank = 0
    for number in range(1, BY_NUMBER):
        in_play = number <= rules.top_number and public.taken_by[number] == NOBODY
        loose = COPIES * in_play - guesses.in_middle[number]
        for seat in range(rules.num_players):
            loose -= hands[seat].at_least[number]
        guesses.loose[number], guesses.rank[number] = loose, rank
        guesses.all_loose += loose
        rank += in_play
    for seat in range(rules.num_players):
        _guess_hand(guesses, public, hands[seat], seat)


@compiled
def open_copies(guesses: Struct, bounds: Struct, number: int) -> int:
    """The loose copies, if this hand may hold any."""
    return guesses.loose[number] * (bounds.at_most[number] > bounds.at_least[number])


@compiled
def _guess_hand(guesses: Struct, public: Struct, bounds: Struct, seat: int) -> None:
    room, candidates = int(public.hand_sizes[seat]), 0
    for number in range(1, BY_NUMBER):
        room -= int(bounds.at_least[number])
        candidates += open_copies(guesses, bounds, number)
    rate = guesses.rate[seat] = min(room / max(candidates, 1), 1.0)
    for number in range(1, BY_NUMBER):
        none = 1.0 * (
            bounds.at_least[number] <= (number == public.target) * face_up_from(public, seat)
        )
        for _ in range(open_copies(guesses, bounds, number)):
            none *= 1 - rate
        guesses.holds[seat, number] = 1 - none
    low = high = 1.0 * can_reveal(public, 2 * seat)
    for number in range(1, BY_NUMBER):
        mirrored = BY_NUMBER - number
        guesses.clear[2 * seat, number], guesses.clear[2 * seat + 1, mirrored] = low, high
        low *= 1 - guesses.holds[seat, number]
        high *= 1 - guesses.holds[seat, mirrored]


@compiled
def guess_shown(guesses: Struct, middle: Array, source: int, number: int) -> float:
    """The chance that a source which can be revealed shows `number`."""
    if source < FIRST_MIDDLE:
        return guesses.clear[source, number] * guesses.holds[source >> 1, number]
    known = middle[source - FIRST_MIDDLE]
    if known:
        return 1.0 * (known == number)
    return guesses.loose[number] / max(guesses.all_loose, 1)
