"""The encoder of `state()`: the only one that sees every card. No agent acts on it."""

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct
from trio_env.engine.rules import can_reveal, card_at
from trio_env.engine.state import BY_NUMBER, COPIES, SWAPPING
from trio_env.knowledge.tracking import VIEW, fill_view
from trio_env.observation.encoders import write_recall
from trio_env.observation.layout import HIDDEN_CARDS_LAYOUT, STATE_LAYOUT


@compiled
def _write_hidden_cards(state: Struct, out: Struct) -> None:
    public = state.public
    for seat in range(public.rules.num_players):
        for number in range(1, BY_NUMBER):
            out.all_hands[seat, number - 1] = state.hands[seat, number] / COPIES
        if public.phase == SWAPPING and state.offers[seat]:
            out.all_offers[seat, state.offers[seat] - 1] = 1
    for source in range(2 * public.rules.num_players):
        if can_reveal(public, source):
            number = card_at(state.hands[source >> 1], public.face_up[source], source & 1)
            out.all_next[source, number - 1] = 1
    for place in range(public.rules.middle_size):
        if state.middle[place]:
            out.all_middle[place, state.middle[place] - 1] = 1


@kernel(allocates=True)
def _write_states(games: Array, views: Array, states: Array) -> None:
    for index in range(len(games)):
        state, out = games[index].state, states[index]
        fill_view(views[0], games[index], 0)
        write_recall(views[0], out)
        out.turn[0] = state.public.turn / state.public.rules.max_turns
        _write_hidden_cards(state, out)


@kernel(allocates=True)
def _write_all_hidden_cards(games: Array, indices: Array, out: Array) -> None:
    for row in range(len(indices)):
        _write_hidden_cards(games[indices[row]].state, out[row])


def encode_hidden_cards(games: Array, indices: Array) -> Array:
    """The start of these games' states, for far less work."""
    out = np.zeros((len(indices), HIDDEN_CARDS_LAYOUT.size), np.float32)
    _write_all_hidden_cards(games, indices, out.view(HIDDEN_CARDS_LAYOUT._struct)[:, 0])
    return out


def encode_states(games: Array) -> Array:
    states = np.empty(len(games), STATE_LAYOUT._struct)
    _write_states(games, np.zeros(1, VIEW), states)
    return states.view(np.float32).reshape(len(games), STATE_LAYOUT.size)
