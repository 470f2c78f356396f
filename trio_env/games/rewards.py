"""The rewards of every environment: the payoff at the end, and `trio_reward` for each trio."""

from trio_env._native import compiled
from trio_env._native.structs import Array, Struct
from trio_env.engine.rules import count_trios, payoff, side_of

MAX_TRIO_REWARD = 1000


@compiled
def pay(public: Struct, seat: int, trio_reward: float, paid_leads: Array) -> float:
    """The seat's reward since it was last paid.

    A seat's *lead* is its side's number of trios, less the mean of the other sides. Each rise in it
    is paid once: `paid_leads` holds the lead for which each seat has been paid, and is updated.
    """
    sides, taken = public.rules.num_sides, 0
    for side in range(sides):
        taken |= public.trios[side]
    own = count_trios(public.trios[side_of(public.rules, seat)])
    lead = own - (count_trios(taken) - own) / (sides - 1)
    rise, paid_leads[seat] = lead - paid_leads[seat], lead
    return payoff(public, seat) + trio_reward * rise
