"""What networks read. Each set of inputs has a name, and never changes once it is released."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from trio_env.agents.views import Views
from trio_env.engine.settings import check_choice
from trio_env.engine.structs import Array
from trio_env.knowledge.view import View, check_view
from trio_env.observation.encoders import encode_views
from trio_env.observation.layout import LAYOUTS
from trio_env.policies import scorer_v1, sightings_v1


@dataclass(frozen=True)
class InputSet:
    """`size` float32 values for each view."""

    name: str
    size: int
    split: Callable[[Any], dict[str, Any]]  # rows into their named parts
    _encode: Callable[[Array], Array]  # from VIEW records
    is_level: bool = False  # an observation level, whose values lie from 0 to 1

    def encode(self, views: View | Views) -> Array:
        """[size] for one view, and [rows, size] for many."""
        if isinstance(views, Views):
            return self._encode(views._records)
        return self._encode(check_view(views)._record)[0]  # type: ignore[no-any-return]


INPUTS = {
    inputs.name: inputs
    for inputs in (
        *(
            InputSet(level, layout.size, layout.split, partial(encode_views, level=level), True)
            for level, layout in LAYOUTS.items()
        ),
        InputSet("scorer-v1", scorer_v1.FACTS.size, scorer_v1.FACTS.parts, scorer_v1.encode),
        InputSet(
            "sightings-v1", sightings_v1.FACTS.size, sightings_v1.FACTS.parts, sightings_v1.encode
        ),
    )
}


def input_set(name: str) -> InputSet:
    check_choice("observation", name, INPUTS)
    return INPUTS[name]
