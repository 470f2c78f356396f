"""What networks read. Each set of inputs has a name, and never changes once it is released."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_choice
from trio_env._util.threads import share, threads_worth
from trio_env.engine.settings import Settings
from trio_env.knowledge.reading.reader import READER, Reader
from trio_env.knowledge.view import View, check_view
from trio_env.observation import events_v1, scorer_v1, scorer_v2, sightings_v1
from trio_env.observation.encoders import PLAIN_LEVELS, encode_views
from trio_env.observation.layout import LAYOUTS
from trio_env.observation.views import Views


@dataclass(frozen=True)
class InputSet:
    """One way to turn a view into the numbers that a network reads. `INPUTS` holds them by name.

    Attributes:
        name: Its name in `INPUTS`.
        size: The number of float32 values for each view.
        is_level: Whether it is an observation level, whose values lie from 0 to 1.
        reads_choices: Whether it weighs what the other players chose, through a reader.
        reads_history: Whether it holds the game's events themselves, as tokens.
    """

    name: str
    size: int
    _split: Callable[[Any], dict[str, Any]]
    _encode: Callable[..., Array]  # from VIEW records, and what `_arguments` adds
    is_level: bool = False
    reads_choices: bool = False
    _reader: Reader | None = None  # by default reading-v1, on which these inputs were released
    reads_history: bool = False

    def encode(self, views: View | Views) -> Array:
        """Compute the inputs of one view or of many.

        Args:
            views: A `View`, or the `Views` of many games.

        Returns:
            A float32 array of shape `[size]` for one view, and `[rows, size]` for many.

        Raises:
            TypeError: If `views` is neither of these.
        """
        if isinstance(views, Views) and views._threads > 1:
            out = np.empty((len(views), self.size), np.float32)
            parts = threads_worth(len(views), views._threads, self._load)
            share(lambda part: self._write(views._take(part), out[part]), len(views), parts)
            return out
        rows = self._encode(*self._arguments(views))
        return rows if isinstance(views, Views) else rows[0]

    def _arguments(self, views: View | Views) -> tuple[Array, ...]:
        if isinstance(views, Views):
            if self.reads_history:
                return views._records, views._history, views._row_keys["history_at"].copy()
            return views._records, *([views._hints(self.reader)] if self.reads_choices else [])
        record = check_view(views)._record
        if self.reads_history:
            return record, views._events.view(np.int32)[None], np.zeros(1, np.int64)
        return record, *([self.reader.read_view(views)] if self.reads_choices else [])

    def split(self, rows: Any) -> dict[str, Any]:
        """Cut inputs into their named parts.

        Args:
            rows: An array or a tensor whose last axis has `size` values.

        Returns:
            Each part by its name, in its own shape.
        """
        return self._split(rows)

    def _write(self, views: Views, out: Array) -> None:
        """`encode` into a contiguous float32 array, which for some inputs spares a copy."""
        if self.is_level or self.reads_history:
            self._encode(*self._arguments(views), out=out)
        else:
            out[:] = self.encode(views)

    @property
    def is_plain(self) -> bool:
        """Whether it needs no belief, so that a game's own kernel can write it."""
        return self.name in PLAIN_LEVELS

    @property
    def _load(self) -> str:
        return "light" if self.is_plain or self.reads_history else "heavy"

    @property
    def reader(self) -> Reader:
        """The model with which it reads the other players' choices, if it does."""
        return self._reader or READER.load("reading-v1")

    def check_table(self, settings: Settings) -> None:
        """Check that these inputs can be computed on a table.

        Args:
            settings: The table.

        Raises:
            ValueError: If their reader was not fitted on that table.
        """
        if self.reads_choices:
            self.reader.check_table(settings)

    def with_reader(self, reader: str | os.PathLike[str] | Reader) -> Self:
        """Get the same inputs, computed through another reader.

        Args:
            reader: The name of a shipped reader, such as `"reading-v2"`, or the path of a file
                that `trio-fit reading` wrote.

        Returns:
            An `InputSet` that works wherever the name of this one does.

        Raises:
            ValueError: If these inputs read no choices, or if the file holds no reader.
        """
        if not self.reads_choices:
            raise ValueError(f"the inputs {self.name!r} read no choices, so they take no reader")
        return replace(self, _reader=reader if isinstance(reader, Reader) else READER.load(reader))


def _of_features(name: str, module: Any, reads_choices: bool = False) -> InputSet:
    shape = module.SHAPE
    return InputSet(name, shape.size, shape.parts, module.encode, reads_choices=reads_choices)


INPUTS = {
    inputs.name: inputs
    for inputs in (
        *(
            InputSet(level, layout.size, layout.split, partial(encode_views, level=level), True)
            for level, layout in LAYOUTS.items()
        ),
        _of_features("scorer-v1", scorer_v1),
        _of_features("scorer-v2", scorer_v2, reads_choices=True),
        _of_features("sightings-v1", sightings_v1),
        InputSet(
            "events-v1", events_v1.SIZE, events_v1.split, events_v1.encode, reads_history=True
        ),
    )
}
"""Every set of inputs that a network can read, by name."""

Observation = str | InputSet  # what an `observation` argument takes


def input_set(observation: Observation) -> InputSet:
    if isinstance(observation, InputSet):
        return observation
    check_choice("observation", observation, INPUTS)
    return INPUTS[observation]
