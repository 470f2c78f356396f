"""What a swap does to knowledge: the onlookers' blurs, and the partners' grows.

Probabilities assume that each partner offers a card drawn at random from their hand. No real
offer is impossible under that model, so the truth always keeps a positive probability.
"""

from trio_env._native import compiled
from trio_env._native.structs import Struct, struct
from trio_env.engine.state import BY_NUMBER, COPIES, MAX_TEAMS, TOP_NUMBER
from trio_env.knowledge.recall import BOUNDS, close_bounds

COUNTS = COPIES + 1

# Public: how well "the team's first seat holds `a` of a number, and its second `b`" explains all
# that was seen of the two hands before their latest swap.
PAIR_FIT = struct(fit=("f4", (MAX_TEAMS, BY_NUMBER, COUNTS, COUNTS)))

OWN_SWAP = struct(event="i4", gave="i1", received="i1")

# Secret: known to one seat and its partner only.
PARTNERSHIP = struct(
    partner=BOUNDS,
    given=("i1", BY_NUMBER),  # cards handed over and not yet handed back
    num_swaps="i1",
    swaps=(OWN_SWAP, TOP_NUMBER + 1),  # one at the start, and at most one a trio
)


@compiled
def note_own_swap(partnership: Struct, gave: int, received: int, event_index: int) -> None:
    partner = partnership.partner
    partner.at_least[received] = max(partner.at_least[received] - 1, 0)
    partner.at_most[received] -= 1
    partnership.given[received] = max(partnership.given[received] - 1, 0)
    partner.at_least[gave] += 1
    partner.at_most[gave] = min(partner.at_most[gave] + 1, COPIES)
    partnership.given[gave] += 1
    swap = partnership.swaps[partnership.num_swaps]
    swap.event, swap.gave, swap.received = event_index, gave, received
    partnership.num_swaps += 1


@compiled
def note_team_swap(recall: Struct, pairs: Struct, public: Struct, team: int) -> None:
    other = team + public.rules.num_sides
    first, second = recall.hands[team], recall.hands[other]
    for number in range(1, BY_NUMBER):
        _blur_fit(recall, pairs, public, team, number)
        together = first.at_least[number] + second.at_least[number]
        recall.team_at_least[team, number] = max(recall.team_at_least[team, number], together)
        first_most, second_most = first.at_most[number], second.at_most[number]
        first.at_most[number] = min(first_most + min(second_most, 1), COPIES)
        second.at_most[number] = min(second_most + min(first_most, 1), COPIES)
        first.at_least[number] = max(first.at_least[number] - 1, 0)
        second.at_least[number] = max(second.at_least[number] - 1, 0)
    close_bounds(first, public.hand_sizes[team])
    close_bounds(second, public.hand_sizes[other])
    recall.has_swapped[team] = True


@compiled
def _blur_fit(recall: Struct, pairs: Struct, public: Struct, team: int, number: int) -> None:
    """Carry one number's fit through a swap of two random cards, which is its own reverse."""
    other = team + public.rules.num_sides
    first, second = recall.hands[team], recall.hands[other]
    fit = pairs.fit[team, number]
    for a in range(COUNTS):
        for b in range(COUNTS):
            if not (_allows(first, number, a) and _allows(second, number, b)):
                fit[a, b] = 0.0
            elif not recall.has_swapped[team]:
                fit[a, b] = 1.0
    for together in range(COUNTS):
        one_fewer = 0.0  # the fit before the swap with one copy fewer in the first hand
        for a in range(together + 1):
            b = together - a
            from_first, from_second = a / public.hand_sizes[team], b / public.hand_sizes[other]
            same, one_more = float(fit[a, b]), float(fit[a + 1, b - 1]) if b else 0.0
            fit[a, b] = (from_first <= 1 and from_second <= 1) * (
                (from_first * from_second + (1 - from_first) * (1 - from_second)) * same
                + from_first * (1 - from_second) * one_fewer
                + from_second * (1 - from_first) * one_more
            )
            one_fewer = same


@compiled
def _allows(bounds: Struct, number: int, copies: int) -> bool:
    return bounds.at_least[number] <= copies <= bounds.at_most[number]
