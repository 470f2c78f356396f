"""`Reader`: follows each seat's choices, and hints at what its hand may hold."""

import contextlib
import hashlib
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.lanes import Scratch, aligned_zeros
from trio_env._native.structs import Array, Struct, zeroed
from trio_env.engine.state import EVENT, MAX_SEATS, RECENT_EVENTS, TOP_NUMBER
from trio_env.engine.streams import fold_in
from trio_env.knowledge.models import ModelKind
from trio_env.knowledge.reading import network
from trio_env.knowledge.reading.network import LAYERS, READING, SIZES, WEIGHTS, WORK
from trio_env.knowledge.reading.onlooker import join_late, start_looking
from trio_env.knowledge.swaps import COUNTS
from trio_env.knowledge.view import View

_LEAST_OVERLAP = 8  # events; a seat's views on move share more
_work, _layers = Scratch(WORK), Scratch(LAYERS)
_single_game = threading.Lock()  # several threads may ask one agent, each about its own game


class Reader:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights, self._packed = dict(weights), aligned_zeros((1,), WEIGHTS)
        for name, _, outputs in SIZES:
            self._packed[name]["weight"][..., :outputs] = weights[f"{name}.weight"].T
            self._packed[name]["bias"][..., :outputs] = weights[f"{name}.bias"]
        self.digest = hashlib.sha256(self._packed.view(np.uint8).data).hexdigest()
        self._latest = Scratch(READING)  # of single views, which mostly follow one game

    def __reduce__(self) -> tuple[Any, ...]:
        return Reader, (self.weights,)  # a plain copy would not be aligned

    def read_view(self, view: View) -> Array:
        """The hints of one view, from its whole history."""
        events = view._events.view(np.int32)
        is_whole = events.size == view._record["public"]["num_events"][0] and events[:1].all()
        return self._read_whole(self._latest.array if is_whole else zeroed(1, READING), view)

    def start_at(self, kept: dict[str, Array], count: int, view: View) -> None:
        """Before `read_on`, for games that all began at this view's position."""
        if self.digest not in kept:
            self._read_whole(reading := zeroed(1, READING), view)
            kept.setdefault(self.digest, np.tile(reading.view(np.uint8), count))

    def read_on(
        self, kept: dict[str, Array], count: int, games: Array, views: Array, events: Array | None
    ) -> Array:
        """The same hints for many VIEW records, at the cost of the events that are new to it.

        `kept` holds where each reader has got to in `count` games, and `games` says whose each view
        is. `events` are the views' histories. Without them, a game whose earlier views it has
        missed is read from here on only.
        """
        if self.digest not in kept:
            kept.setdefault(self.digest, np.zeros(count * READING.itemsize, np.uint8))
        with _single_game if count == 1 else contextlib.nullcontext():
            return self._read(np.ndarray(count, READING, kept[self.digest]), games, views, events)

    def _read_whole(self, reading: Array, view: View) -> Array:
        events = view._events.view(np.int32)[None]
        return self._read(reading, np.zeros(1, np.int64), view._record, events)

    def _read(self, readings: Array, games: Array, views: Array, events: Array | None) -> Array:
        packed = np.zeros((len(views), 0), np.int32) if events is None else np.array(events)
        hints = np.zeros((len(views), MAX_SEATS, TOP_NUMBER, COUNTS), np.float32)
        histories = np.ndarray(packed.shape, EVENT, packed)
        _read(readings, games, views, histories, self._packed, _work.array, _layers.array, hints)
        return hints


READER = ModelKind("reading", 1, SIZES, Reader)


@kernel
def _read(
    readings: Array,
    games: Array,
    views: Array,
    histories: Array,
    weights: Array,
    work: Array,
    layers: Array,
    hints: Array,
) -> None:
    for row in range(len(views)):
        reading, view, history = readings[games[row]], views[row], histories[row]
        stop, recent = view.public.num_events, view.public.recent
        # A history that was begun in the middle of the game starts with zeros.
        has_history = stop > RECENT_EVENTS and len(history) >= stop and _code_of(history[0]) != 0
        if has_history:
            _rewind(reading, view, history)
        elif stop <= RECENT_EVENTS:
            _rewind(reading, view, recent)
        elif not _goes_on(reading.onlooker.state.public, view.public):
            clear_struct(reading)
            join_late(reading.onlooker, view)
        for index in range(reading.onlooker.state.public.num_events, stop):
            event = history[index] if has_history else recent[index % RECENT_EVENTS]
            reading.digest = fold_in(reading.digest, _code_of(event))
            network.follow(reading, event, weights[0], work[0], layers[0])
        network.write_hints(reading, view, weights[0], work[0], layers[0], hints[row])


@compiled
def _code_of(event: Struct) -> int:
    """Its four bytes as one number, which is 0 for no event."""
    code = int(event.kind) << 8 | event.seat & 255
    return (code << 8 | event.source) << 8 | event.number


@compiled
def _is_same_table(first: Struct, second: Struct) -> bool:
    return (
        first.num_players == second.num_players
        and first.mode == second.mode
        and first.teams == second.teams
        and first.max_turns == second.max_turns
    )


@compiled
def _rewind(reading: Struct, view: Struct, history: Array) -> None:
    """Back to the game's start, unless what it has followed is how `history` begins."""
    followed, digest = reading.onlooker.state.public, np.uint64(0)
    if followed.num_events <= view.public.num_events:
        for index in range(followed.num_events):
            digest = fold_in(digest, _code_of(history[index]))
        if digest == reading.digest and _is_same_table(followed.rules, view.public.rules):
            return
    clear_struct(reading)
    start_looking(reading.onlooker, view.public.rules)


@compiled
def _goes_on(followed: Struct, public: Struct) -> bool:
    """Whether the recent events of `public` take up where `followed` ends."""
    oldest = public.num_events - RECENT_EVENTS
    if not oldest + _LEAST_OVERLAP <= followed.num_events <= public.num_events:
        return False
    for index in range(oldest, followed.num_events):
        at = index % RECENT_EVENTS
        if _code_of(followed.recent[at]) != _code_of(public.recent[at]):
            return False
    return _is_same_table(followed.rules, public.rules)
