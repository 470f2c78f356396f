"""The inputs `scorer-v2`: those of `scorer-v1` on the read belief, and more about each number.

The new features come last, so a `scorer-v1` network with zeros for them plays on these inputs.
"""

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct, floats, struct
from trio_env.engine.state import COPIES, NOBODY
from trio_env.knowledge.action_values import action_values_of
from trio_env.observation.scorer_v1 import (
    BY_ROLE,
    NUMBER_FEATURES,
    features_with,
    raise_to,
    role_of,
    write_features,
)

_NUMBER_FEATURES = struct(
    **{name: NUMBER_FEATURES[name] for name in NUMBER_FEATURES.names or ()},
    they_hold=BY_ROLE,  # copies that are known to be in their hand
    hinted=BY_ROLE,  # how far their choices speak for one more
    **floats("gave", "received"),  # in the viewer's latest swap
)
_FEATURES, SHAPE = features_with(_NUMBER_FEATURES)


@compiled
def _write_number(view: Struct, hints: Array, number: int, features: Struct) -> None:
    for seat in range(view.public.rules.num_players):
        if seat == view.seat:
            continue
        role, known = role_of(view, seat), view.hands[seat].at_least[number]
        raise_to(features.they_hold, role, known / 2)
        if features.loose and known < min(view.hands[seat].at_most[number], COPIES):
            hint = np.float64(hints[seat, number - 1, known + 1] - hints[seat, number - 1, known])
            features.hinted[role] += hint / (1 + abs(hint))
    if view.partnership.num_swaps:
        swap = view.partnership.swaps[view.partnership.num_swaps - 1]
        features.gave, features.received = swap.gave == number, swap.received == number


@kernel
def _write_new_features(views: Array, hints: Array, rows: Array, features: Array) -> None:
    for row in rows:
        view = views[row]
        for number in range(1, view.public.rules.top_number + 1):
            if view.public.taken_by[number] == NOBODY:
                _write_number(view, hints[row], number, features[row].numbers[number - 1])


def encode(views: Array, hints: Array) -> Array:
    """As flat rows that `SHAPE` splits."""
    flat = np.empty((len(views), SHAPE.size), np.float32)
    features = np.ndarray(len(views), _FEATURES, flat)
    for rows, odds, values in action_values_of(views, hints):
        write_features(views, rows, odds, values, features)
        _write_new_features(views, hints, rows, features)
    return flat
