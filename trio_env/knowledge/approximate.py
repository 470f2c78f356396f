"""Fast belief, by belief propagation between the holders and the numbers.

Each holder is a chain over the numbers whose state is how much of its room is filled. It sends
each number a *claim* on 0 to 3 loose copies, and gets an *offer*: how well the other holders'
claims take up the rest. Messages reach zero only for what is impossible.
"""

from trio_env.compiling import compiled
from trio_env.engine.state import BY_NUMBER, COPIES, NOBODY, TOP_NUMBER
from trio_env.engine.structs import Struct
from trio_env.knowledge.evidence import HOLDERS, gather_evidence
from trio_env.knowledge.swaps import COUNTS

_SWEEPS = 2
Weights = tuple[float, float, float, float]  # of taking 0, 1, 2 and 3 copies


@compiled
def approximate_belief(belief: Struct, view: Struct) -> None:
    gather_evidence(belief, view)
    evidence = belief.evidence
    for holder in range(HOLDERS):
        # The first claims share a holder's room evenly among the loose cards that it may hold.
        candidates = 0
        for number in range(1, BY_NUMBER):
            if evidence.weight[holder, number, 1] > 0:
                candidates += evidence.loose[number]
        rate = evidence.room[holder] / (max(candidates - evidence.room[holder], 0) + 1)
        for number in range(1, BY_NUMBER):
            power = 1.0
            for copies in range(COUNTS):
                belief.claim[holder, number, copies] = (
                    evidence.weight[holder, number, copies] * power
                )
                power *= rate
    for _ in range(_SWEEPS):
        for index in range(HOLDERS):
            holder = evidence.order[index]
            if evidence.room[holder]:
                _collect_offers(belief, holder)
                _run_chain(belief, holder)
    for holder in range(HOLDERS):
        _write_spans(belief, holder)


@compiled
def _combine(a: Weights, b: Weights) -> Weights:
    return (
        a[0] * b[0],
        a[0] * b[1] + a[1] * b[0],
        a[0] * b[2] + a[1] * b[1] + a[2] * b[0],
        a[0] * b[3] + a[1] * b[2] + a[2] * b[1] + a[3] * b[0],
    )


@compiled
def _pair_claim(belief: Struct, team: int, number: int, copies: int) -> float:
    other, total = belief.evidence.tied_to[team], 0.0
    for first in range(copies + 1):
        both = belief.claim[team, number, first] * belief.claim[other, number, copies - first]
        total += both * belief.tie[team, number, first, copies - first]
    return total


@compiled
def _collect_offers(belief: Struct, holder: int) -> None:
    """Set what each number offers `holder`, with the holder's own weight multiplied in."""
    evidence, claim = belief.evidence, belief.claim
    mate = evidence.tied_to[holder]
    for number in range(1, BY_NUMBER):
        loose, rest = evidence.loose[number], (1.0, 0.0, 0.0, 0.0)
        for index in range(HOLDERS if loose else 0):
            other = evidence.order[index]
            tied_to = evidence.tied_to[other]
            if (
                other == holder
                or tied_to == holder
                or (tied_to == NOBODY and not evidence.room[other])
            ):
                continue
            if tied_to == NOBODY:
                row = claim[other, number]
                rest = _combine(rest, (row[0], row[1], row[2], row[3]))
            elif other < tied_to:
                pair = (
                    _pair_claim(belief, other, number, 0),
                    _pair_claim(belief, other, number, 1),
                    _pair_claim(belief, other, number, 2),
                    _pair_claim(belief, other, number, 3),
                )
                rest = _combine(rest, pair)
        for copies in range(COUNTS):
            offer = 0.0
            if mate == NOBODY:
                offer = rest[loose - copies] if copies <= loose else 0.0
            else:
                for mates in range(loose - copies + 1):
                    a, b = (copies, mates) if holder < mate else (mates, copies)
                    tie = belief.tie[min(holder, mate), number, a, b]
                    offer += tie * claim[mate, number, mates] * rest[loose - copies - mates]
            belief.offer[holder, number, copies] = offer * evidence.weight[holder, number, copies]


@compiled
def _run_chain(belief: Struct, holder: int) -> None:
    """Forward and backward over the numbers, then renew the holder's claims.

    `below[n, COPIES + c]` weighs the ways to fill `c` places with numbers up to `n`, and
    `above[n, c]` the ways to fill the rest with higher ones. The margins hold zeros.
    """
    room = belief.evidence.room[holder]
    below, above, offer = belief.below[holder], belief.above[holder], belief.offer[holder]
    for filled in range(room + COUNTS):
        below[0, filled] = 1.0 if filled == COPIES else 0.0
        above[TOP_NUMBER, filled] = 1.0 if filled == room else 0.0
    for number in range(1, BY_NUMBER):
        down = BY_NUMBER - number
        for margin in range(COPIES):
            below[number, margin] = above[down - 1, room + 1 + margin] = 0.0
        for filled in range(room + 1):
            forward = backward = 0.0
            for copies in range(COUNTS):
                forward += below[number - 1, COPIES + filled - copies] * offer[number, copies]
                backward += above[down, filled + copies] * offer[down, copies]
            below[number, COPIES + filled] = forward
            above[down - 1, filled] = backward
    for number in range(1, BY_NUMBER):
        if belief.evidence.loose[number]:
            total = 0.0
            for copies in range(COUNTS):
                ways = 0.0
                for filled in range(room + 1 - copies):
                    ways += below[number - 1, COPIES + filled] * above[number, filled + copies]
                ways *= belief.evidence.weight[holder, number, copies]
                belief.claim[holder, number, copies] = ways
                total += ways
            for copies in range(COUNTS):
                belief.claim[holder, number, copies] /= total


@compiled
def _write_spans(belief: Struct, holder: int) -> None:
    room, below, above = belief.evidence.room[holder], belief.below[holder], belief.above[holder]
    if not room:
        for number in range(1, BY_NUMBER):
            belief.span[holder, number, 0, 0] = 1.0
        return
    scale = 1.0 / above[0, 0]
    for number in range(1, BY_NUMBER):
        for copies in range(min(belief.evidence.loose[number], room) + 1):
            offer = belief.offer[holder, number, copies] * scale
            for filled in range(room + 1 - copies):
                ways = below[number - 1, COPIES + filled] * above[number, filled + copies]
                belief.span[holder, number, filled, copies] = ways * offer
