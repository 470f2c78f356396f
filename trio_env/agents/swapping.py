"""How the scripted bots judge an offer: by the copies that it brings within reach."""

from trio_env.compiling import compiled
from trio_env.engine.state import BY_NUMBER, COPIES
from trio_env.engine.structs import Array, Struct
from trio_env.knowledge.recall import copies_in

# The share of a trio's worth that lies in knowing how to reach 0, 1, 2 or 3 of its copies.
_GRIP = (0.0, 0.12, 0.4, 1.0)


@compiled
def partner_of(view: Struct) -> int:
    return (view.seat + view.public.rules.num_sides) % view.public.rules.num_players


@compiled
def ends_without(hand: Array, offered: int) -> tuple[int, int]:
    """The lowest and highest number of a hand, once a card `offered` (0: none) has left it."""
    lowest = highest = 0
    for number in range(1, BY_NUMBER):
        if hand[number] > int(number == offered):
            lowest, highest = lowest or number, number
    return lowest, highest


@compiled
def offer_value(view: Struct, reachable: int, worth: Array, offered: int, lands: float) -> float:
    """The grip gained by giving `offered`, which `lands` at an end of the partner's hand."""
    old_low, old_high = ends_without(view.hand, 0)
    new_low, new_high = ends_without(view.hand, offered)
    value = 0.0
    for number in range(1, BY_NUMBER):
        before = after = copies_in(reachable, number)
        if number in (old_low, old_high):
            after -= view.hand[number]
        if number in (new_low, new_high):
            after += view.hand[number] - int(number == offered)
        grip = _GRIP[min(after, COPIES)]
        if number == offered:
            grip += lands * (_GRIP[min(after + 1, COPIES)] - grip)
        value += worth[number] * (grip - _GRIP[before])
    return value
