"""`Reader`: follows each seat's choices, and hints at what its hand may hold."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.lanes import Scratch, aligned_zeros
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.state import EVENT, MAX_SEATS, RECENT_EVENTS, TOP_NUMBER
from trio_env.engine.streams import fold_in
from trio_env.knowledge.models import FittedModel, ModelKind, Tables
from trio_env.knowledge.reading import network
from trio_env.knowledge.reading.network import LAYERS, READING, SIZES, WEIGHTS, WORK
from trio_env.knowledge.reading.onlooker import start_looking
from trio_env.knowledge.swaps import COUNTS
from trio_env.knowledge.view import View

_KEPT = struct(reading=READING, game_id="i8")  # how far it has read one game, and which game
_work, _layers = Scratch(WORK), Scratch(LAYERS)


class Reader(FittedModel):
    title = "reader"

    def __init__(self, weights: Mapping[str, Array], tables: Tables = None) -> None:
        super().__init__(weights, tables)
        self._packed = aligned_zeros((1,), WEIGHTS)
        for name, _, outputs in SIZES:
            if f"{name}.weight" in weights:
                self._packed[name]["weight"][..., :outputs] = weights[f"{name}.weight"].T
                self._packed[name]["bias"][..., :outputs] = weights[f"{name}.bias"]
        self.digest = hashlib.sha256(self._packed.view(np.uint8).data).hexdigest()
        self._latest = Scratch(_KEPT)  # of single views, which mostly follow one game

    def __reduce__(self) -> tuple[Any, ...]:
        return Reader, (self.weights, self.tables)  # a plain copy would not be aligned

    def read_view(self, view: View) -> Array:
        """The hints of one view, from its whole history."""
        first, events = np.zeros(1, np.int64), view._events.view(np.int32)[None].copy()
        return self.read(self._latest.array, first, first, view._record, events)

    def readings_in(self, kept: dict[str, Array], count: int, origin: View | None = None) -> Array:
        """Its entry in `kept`, for `count` games. Games with the id 0 began at `origin`."""
        if self.digest not in kept:
            readings = np.zeros(count * _KEPT.itemsize, np.uint8)
            if origin is not None:
                self.read_view(origin)
                readings.reshape(count, -1)[:] = self._latest.array.view(np.uint8)
            kept.setdefault(self.digest, readings)
        return np.ndarray(count, _KEPT, kept[self.digest])

    def read(
        self, readings: Array, games: Array, game_ids: Array, views: Array, events: Array
    ) -> Array:
        """The hints of VIEW records, whose histories are `events`, as [view, event] of int32.

        `games` gives each view's place in `readings`. Only the events that are new to it are read.
        """
        return self._read(readings, games, game_ids, views, events)[0]

    def read_on(
        self,
        readings: Array,
        games: Array,
        game_ids: Array,
        views: Array,
        events_of: Callable[[Array], Array],
    ) -> Array:
        """As `read`, but it asks for histories only where a view's recent events are too few."""
        hints, is_behind = self._read(readings, games, game_ids, views, np.zeros((0, 0), np.int32))
        if len(rows := is_behind.nonzero()[0]):
            behind = games[rows], game_ids[rows], views.take(rows), events_of(rows)
            hints[rows] = self.read(readings, *behind)
        return hints

    def _read(
        self, readings: Array, games: Array, game_ids: Array, views: Array, events: Array
    ) -> tuple[Array, Array]:
        self.check_views(views)
        hints = np.zeros((len(views), MAX_SEATS, TOP_NUMBER, COUNTS), np.float32)
        histories, is_behind = np.ndarray(events.shape, EVENT, events), np.zeros(len(views), bool)
        scratch = self._packed, _work.array, _layers.array
        _read(readings, games, game_ids, views, histories, *scratch, hints, is_behind)
        return hints, is_behind


READER = ModelKind("reading", 2, SIZES, Reader, optional=("doubt",))


@kernel
def _read(
    readings: Array,
    games: Array,
    game_ids: Array,
    views: Array,
    histories: Array,
    weights: Array,
    work: Array,
    layers: Array,
    hints: Array,
    is_behind: Array,
) -> None:
    for row in range(len(views)):
        kept, view = readings[games[row]], views[row]
        reading, stop = kept.reading, view.public.num_events
        followed = reading.onlooker.state.public
        goes_on = followed.num_events <= stop and _is_same_table(followed.rules, view.public.rules)
        if goes_on and len(histories):
            goes_on = reading.digest == _digest_of(histories[row], followed.num_events)
        elif goes_on:
            goes_on = kept.game_id == game_ids[row]
        if not goes_on:
            clear_struct(reading)
            start_looking(reading.onlooker, view.public.rules)
        kept.game_id = game_ids[row]
        if not len(histories) and stop - followed.num_events > RECENT_EVENTS:
            is_behind[row] = True
            continue
        for index in range(followed.num_events, stop):
            recent = view.public.recent[index % RECENT_EVENTS]
            event = histories[row, index] if len(histories) else recent
            reading.digest = fold_in(reading.digest, _code_of(event))
            network.follow(reading, event, weights[0], work[0], layers[0])
        network.write_hints(reading, view, weights[0], work[0], layers[0], hints[row])


@compiled
def _code_of(event: Struct) -> int:
    """Its four bytes as one number."""
    code = int(event.kind) << 8 | int(event.seat) & 255
    return (code << 8 | int(event.source)) << 8 | int(event.number)


@compiled
def _is_same_table(first: Struct, second: Struct) -> bool:
    return bool(first.table == second.table and first.max_turns == second.max_turns)


@compiled
def _digest_of(events: Array, count: int) -> Any:
    digest = np.uint64(0)
    for index in range(count):
        digest = fold_in(digest, _code_of(events[index]))
    return digest
