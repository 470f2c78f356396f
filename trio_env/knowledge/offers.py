"""How the scripted bots judge an offer: by the copies that it brings within reach."""

from trio_env._native import compiled
from trio_env._native.structs import Array, Struct
from trio_env.engine.state import BY_NUMBER, COPIES
from trio_env.knowledge.recall import copies_in

# The share of a trio's worth that lies in knowing how to reach 0, 1, 2 or 3 of its copies.
_GRIP = (0.0, 0.12, 0.4, 1.0)


@compiled
def partner_of(view: Struct) -> int:
    return (view.seat + view.public.rules.num_sides) % view.public.rules.num_players


@compiled
def is_at_an_end(hand: Array, number: int, offered: int) -> bool:
    """Whether `number` is the lowest or highest of a hand, once `offered` (0: none) has left."""
    lowest = highest = 0
    for held in range(1, BY_NUMBER):
        if hand[held] > int(held == offered):
            lowest, highest = lowest or held, held
    return number in (lowest, highest)


@compiled
def grip_gained(view: Struct, reachable: int, offered: int, lands: float, number: int) -> float:
    """On `number`, by giving `offered`, which `lands` at an end of the partner's hand."""
    before = after = copies_in(reachable, number)
    if is_at_an_end(view.hand, number, 0):
        after -= view.hand[number]
    if is_at_an_end(view.hand, number, offered):
        after += view.hand[number] - int(number == offered)
    grip = _GRIP[min(after, COPIES)]
    if number == offered:
        grip += lands * (_GRIP[min(after + 1, COPIES)] - grip)
    return grip - _GRIP[before]
