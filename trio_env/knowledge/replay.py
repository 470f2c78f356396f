"""A seat's earlier views, worked out from a later one.

The game is played again on the real rules. Before each reveal, the card that it is known to have
shown is put in its place, so no hidden card is needed.
"""

from collections.abc import Iterator

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import clear_struct, copy_struct
from trio_env._native.structs import Array, Struct, struct, zeroed
from trio_env.engine.actions import DECLINE, OFFER, action_for, seat_after
from trio_env.engine.deal import DECK
from trio_env.engine.rules import cards_left, side_of
from trio_env.engine.state import BY_NUMBER, COPIES, EVENT, FIRST_MIDDLE, SWAPPING, SWAPS, TRIO
from trio_env.knowledge.tracking import GAME, VIEW, fill_view, look_at_own_hands, play, start_game
from trio_env.knowledge.view import View

# In a sampled game, only the viewer knows what it gave and got in the swaps before the sampling.
_START = struct(hand=("i1", BY_NUMBER), first_player="i1", unknown_swaps="i1")
_REPLAY = struct(game=GAME, blank_deck=DECK)


@compiled
def _team_swapped(event: Struct, public: Struct, seat: int) -> bool:
    return event.kind == SWAPS and event.source >> side_of(public.rules, seat) & 1 == 1


@kernel
def _write_starts(views: Array, histories: Array, starts: Array) -> None:
    for row in range(len(views)):
        view, events, start = views[row], histories[row], starts[row]
        start.first_player = view.public.turn_player
        for number in range(BY_NUMBER):
            start.hand[number] = view.hand[number]
        for index in range(view.public.num_events - 1, -1, -1):
            event = events[index]
            start.unknown_swaps += _team_swapped(event, view.public, view.seat)
            if event.kind != SWAPS:
                start.first_player = event.seat
            for back in range(COPIES if event.kind == TRIO else 0):
                start.hand[event.number] += events[index - back].source >> 1 == view.seat
        for index in range(view.partnership.num_swaps):
            start.hand[view.partnership.swaps[index].gave] += 1
            start.hand[view.partnership.swaps[index].received] -= 1
            start.unknown_swaps -= 1


@compiled
def _prepare_reveal(state: Struct, event: Struct) -> int:
    """Put the event's card where it is shown from, and return the action that shows it."""
    public, source = state.public, int(event.source)
    for seat in range(public.rules.num_players):
        shown = public.hand_sizes[seat] - cards_left(public, seat) + (source >> 1 == seat)
        for number in range(BY_NUMBER):
            state.hands[seat, number] = shown * (number == event.number)
    if source >= FIRST_MIDDLE:
        state.middle[source - FIRST_MIDDLE] = event.number
    return action_for(source, public.player, public.rules.num_players)


@compiled
def _swap_choice(game: Struct, start: Struct, view: Struct, event: Struct) -> int:
    """An offer that came to nothing leaves no trace, and of other teams any card will do."""
    public = game.state.public
    if not _team_swapped(event, public, public.player):
        return DECLINE
    if start.unknown_swaps or side_of(public.rules, public.player) != side_of(
        public.rules, view.seat
    ):
        return OFFER + 1
    swap = view.partnership.swaps[game.team.partnerships[view.seat].num_swaps]
    return OFFER + int(swap.gave if public.player == view.seat else swap.received)


@compiled
def _update_hand(game: Struct, start: Struct, seat: int, event: Struct) -> None:
    public, partnership = game.state.public, game.team.partnerships[seat]
    if event.kind == TRIO:
        start.hand[event.number] = 0
    elif _team_swapped(event, public, seat) and start.unknown_swaps:
        start.unknown_swaps -= 1
        partner = seat_after(seat, public.rules.num_sides, public.rules.num_players)
        clear_struct(partnership)
        copy_struct(partnership.partner, game.recall.hands[partner])
    elif _team_swapped(event, public, seat):
        start.hand[partnership.swaps[partnership.num_swaps - 1].gave] -= 1
        start.hand[partnership.swaps[partnership.num_swaps - 1].received] += 1


@kernel
def _replay(
    replays: Array,
    starts: Array,
    views: Array,
    histories: Array,
    rows: Array,
    move: int,
    out: Array,
) -> None:
    """Play on until each viewer is about to make that move. `histories` end with a blank event."""
    for at in range(len(rows)):
        row = rows[at]
        game, start, view = replays[row].game, starts[row], views[row]
        public = game.state.public
        if not public.rules.num_players:
            replays[row].blank_deck.first_player = start.first_player
            start_game(game, view.public.rules, replays[row].blank_deck)
        while public.player != view.seat or public.moves_made[view.seat] < move:
            index = public.num_events
            event = histories[row, index]
            is_swap = public.phase == SWAPPING
            choice = _swap_choice(game, start, view, event) if is_swap else 0
            play(game, choice if is_swap else _prepare_reveal(game.state, event))
            if public.num_events > index:
                _update_hand(game, start, view.seat, event)
        for number in range(BY_NUMBER):
            game.state.hands[view.seat, number] = start.hand[number]
        look_at_own_hands(game)
        fill_view(out[at], game, view.seat)


def moves_made(views: Array) -> Array:
    """How many moves the viewer of each VIEW record has made."""
    return np.asarray(views["public"]["moves_made"][np.arange(len(views)), views["seat"]])


def _as_events(packed: Array) -> Array:
    """A copy of [view, event] int32 as EVENT records, with a blank one at the end."""
    padded = np.zeros((len(packed), packed.shape[1] + 1), np.int32)
    padded[:, :-1] = packed
    return np.ndarray(padded.shape, EVENT, padded)


def _starts_of(views: Array, histories: Array) -> Array:
    starts = zeroed(len(views), _START)
    _write_starts(views, histories, starts)
    return starts


def replay(views: Array, packed: Array, first_moves: Array) -> Iterator[tuple[Array, Array]]:
    """Move by move, yield which of these VIEW records have an earlier view, and those views.

    `packed` are their histories, as [view, event] of int32. Each starts at its `first_moves`, or
    after the last swap whose cards it does not know.
    """
    histories, ends = _as_events(packed), moves_made(views)
    replays, starts = zeroed(len(views), _REPLAY), _starts_of(views, histories)
    for move in range(first_moves.min(), ends.max()):
        rows = np.flatnonzero((first_moves <= move) & (move < ends))
        earlier = zeroed(len(rows), VIEW)
        _replay(replays, starts, views, histories, rows, move, earlier)
        if len(known := np.flatnonzero(starts["unknown_swaps"][rows] == 0)):
            yield rows[known], earlier.take(known)


def earlier_views(view: View) -> list[View]:
    """The views that this view's seat had at each of its earlier moves, oldest first."""
    steps = replay(view._record, view._events.view(np.int32)[None], np.zeros(1, np.int64))
    return [View(one, view._events[: one["public"]["num_events"][0]]) for _, one in steps]


def knowledge_of(view: View) -> tuple[bytes, bytes, bytes]:
    """What decides a seat's earlier views. In one game, each part only grows at its end."""
    record, packed = view._record, view._events.view(np.int32)[None]
    start = record["public"]["rules"].tobytes() + _starts_of(record, _as_events(packed)).tobytes()
    partnership = record["partnership"]
    swaps = partnership["swaps"][0, : partnership["num_swaps"][0]]
    return start, packed.tobytes(), swaps.tobytes()
