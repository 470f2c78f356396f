"""The inputs `sightings-v1`: the `table` observation, rearranged for the recurrent network.

They add nothing to it. Saved policies read them, so they are frozen.
"""

import numpy as np

from trio_env._native.structs import Array
from trio_env.engine.actions import DECLINE
from trio_env.engine.state import FIRST_MIDDLE, NUM_SOURCES, TOP_NUMBER
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.features import ROWS, FeatureShape
from trio_env.observation.layout import LAYOUTS

SHAPE = FeatureShape(number_features=8, action_features=7, game_features=12)
# The features that the memory reads: of a number, of an action, and of the game.
IN_PLAY, IS_TARGET, JUST_SEEN, SWAPPING = 0, 1, 1, 0


def encode(views: Array) -> Array:
    """Its links are the cards just seen at each source: in front, and behind the first one."""
    observations, masks = encode_views(views, "table"), masks_of(views)
    parts = LAYOUTS["table"].split(observations)
    flat = np.zeros((len(observations), SHAPE.size), np.float32)
    numbers, links, actions, game = SHAPE.split(flat)
    _write_sightings(parts, links)

    left, swapping = parts["numbers_left"], parts["phase"][:, 1:2]
    numbers[..., IN_PLAY], numbers[..., IS_TARGET] = left, parts["face_up_number"]
    numbers[:, 7 - 1, 2] = 1
    numbers[..., 3] = left / np.maximum(left.cumsum(1), 1)
    numbers[..., 4] = left / np.maximum(left[:, ::-1].cumsum(1)[:, ::-1], 1)
    numbers[..., 5:7] = parts["hand"][..., :2]
    numbers[..., 7] = links[:, :2].sum((1, 2)) / 2

    actions[..., 0] = masks[:, :ROWS]
    actions[:, : DECLINE + 1 - NUM_SOURCES, 0] += masks[:, NUM_SOURCES:] * swapping
    actions[..., JUST_SEEN] = links[:, :, 0].any(-1)
    actions[:, :2, 2] = actions[:, FIRST_MIDDLE:, 3] = 1
    actions[:, 0:FIRST_MIDDLE:2, 4] = actions[:, 1:FIRST_MIDDLE:2, 5] = 1
    actions[..., 6] = parts["face_up_sources"] * 2

    swapped = parts["recent_swaps"].max((1, 2))[:, None]
    trios = parts["trios"].sum(2) / 2
    game[:] = np.hstack([swapping, swapped, parts["face_up_count"], parts["mode"][:, 1:], trios])
    return flat


def _write_sightings(parts: dict[str, Array], links: Array) -> None:
    game, seat, order, source = np.nonzero(parts["recent_sources"])
    reveals = parts["recent_sources"].sum((2, 3))[game, seat]
    miss = parts["recent_miss"][game, seat]
    is_miss = (order == reveals - 1) & miss.any(1)
    number = np.where(is_miss, miss.argmax(1), parts["recent_number"][game, seat].argmax(1))
    earlier = parts["recent_sources"][game, seat, :, source] * (np.arange(3) < order[:, None])
    links[game, source, earlier.any(1).astype(int), number] = 1

    copies = parts["hand"].sum(2)
    for end, depths in enumerate((copies.cumsum(1), copies[:, ::-1].cumsum(1)[:, ::-1])):
        for depth in range(2):
            links[:, end, depth, :TOP_NUMBER] = (depths - copies <= depth) & (depth < depths)
