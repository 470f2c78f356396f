"""Follows a game from its public events alone, to know what everyone knew before each move."""

from trio_env._native import compiled
from trio_env._native.copying import clear_struct, copy_struct
from trio_env._native.structs import Struct, struct
from trio_env.engine import rules as engine
from trio_env.engine.actions import action_for
from trio_env.engine.deal import DECK
from trio_env.engine.state import (
    BY_NUMBER,
    FIRST_MIDDLE,
    MAX_SEATS,
    RECENT_EVENTS,
    REVEALING,
    STATE,
    SWAPS,
    TRIO,
)
from trio_env.knowledge.recall import RECALL, note_reveal, start_recall
from trio_env.knowledge.swaps import PAIR_FIT, note_team_swap

ONLOOKER = struct(
    state=STATE,  # its secret part holds just the cards that the next event shows
    recall=RECALL,
    pairs=PAIR_FIT,
    blank_deck=DECK,
    gave_up=("i1", (MAX_SEATS, BY_NUMBER)),  # each hand's copies of the trios that were taken
)


@compiled
def start_looking(onlooker: Struct, rules: Struct) -> None:
    clear_struct(onlooker)
    engine.start(onlooker.state, rules, onlooker.blank_deck)
    start_recall(onlooker.recall, rules)


@compiled
def face_up_from(public: Struct, seat: int) -> int:
    return public.hand_sizes[seat] - engine.cards_left(public, seat)


@compiled
def look_at(onlooker: Struct, event: Struct) -> None:
    if event.kind == SWAPS:
        _look_at_swaps(onlooker, event)
        return
    state, public, number = onlooker.state, onlooker.state.public, event.number
    source, target, face_up = int(event.source), public.target, 0
    for seat in range(public.rules.num_players):
        for other in range(BY_NUMBER):
            state.hands[seat, other] = 0
        state.hands[seat, number] = face_up_from(public, seat) + (source >> 1 == seat)
        if event.kind == TRIO:
            onlooker.gave_up[seat, number] = state.hands[seat, number]
    if source >= FIRST_MIDDLE:
        state.middle[source - FIRST_MIDDLE] = number
    else:
        face_up = face_up_from(public, source >> 1)
    public.player = event.seat
    engine.step(state, action_for(source, public.player, public.rules.num_players))
    note_reveal(onlooker.recall, public, event, target, face_up)


@compiled
def _look_at_swaps(onlooker: Struct, event: Struct) -> None:
    public = onlooker.state.public
    copy_struct(public.recent[public.num_events % RECENT_EVENTS], event)
    public.phase, public.num_events = REVEALING, public.num_events + 1
    for team in range(public.rules.num_sides):
        if (event.source >> team) & 1:
            note_team_swap(onlooker.recall, onlooker.pairs, public, team)
