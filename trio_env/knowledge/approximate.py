"""Fast belief, by belief propagation between the holders and the numbers.

Each holder is a chain over the numbers whose state is how much of its room is filled. It sends
each number a *claim* on 0 to 3 loose copies, and gets an *offer*: how well the other holders'
claims take up the rest. Messages reach zero only for what is impossible.

There are two sweeps over the holders. `first_sweep` makes one. For the other, call `solve_holder`
for each in `evidence.order`, and read that holder's `span` before going on to the next.

Loops run as far as any lane needs, and add zeros in the others. So a view's bits depend on nothing
else in its block, which matters: `bayes` tells values apart down to 1e-13.
"""

from typing import Any

import numpy as np

from trio_env._native import compiled, inlined
from trio_env._native.lanes import LANES, Row, in_lanes, lanes, larger, spread, where
from trio_env._native.structs import Struct, struct
from trio_env.engine.state import BY_NUMBER, COPIES, NOBODY, TOP_NUMBER
from trio_env.knowledge.evidence import FILLS, HOLDERS, evidence_struct
from trio_env.knowledge.swaps import COUNTS

Weights = tuple[Row, Row, Row, Row]  # of taking 0, 1, 2 and 3 copies


def belief_struct(count: int) -> np.dtype[Any]:
    """For a block of `count` views."""
    return struct(
        evidence=evidence_struct(count),
        **in_lanes(
            count,
            claim=(HOLDERS, BY_NUMBER, COUNTS),
            # Of the holder that was solved last. `below[n, COPIES + c]` weighs the ways to fill `c`
            # places with numbers up to `n`, and `above[n, c]` the ways to fill the rest.
            offer=(BY_NUMBER, COUNTS),
            below=(BY_NUMBER, COPIES + FILLS),
            above=(BY_NUMBER, FILLS + COPIES),
        ),
    )


BELIEF = belief_struct(LANES)


@compiled
def first_sweep(belief: Struct) -> None:
    """`belief` must have been zeroed once, and hold the evidence."""
    evidence = belief.evidence
    for index in range(evidence.num_holders):
        _make_first_claims(belief, evidence.order[index])
    for index in range(evidence.num_holders):
        if evidence.most_room[evidence.order[index]]:
            solve_holder(belief, evidence.order[index])


@compiled
def solve_holder(belief: Struct, holder: int) -> None:
    _collect_offers(belief, holder)
    _run_chain(belief, holder)
    if belief.evidence.most_room[holder]:
        _renew_claims(belief, holder)
    offer, scale = lanes(belief.offer), 1.0 / lanes(belief.above)[0, 0]
    for number in range(1, BY_NUMBER):
        for copies in range(COUNTS):
            offer[number, copies] *= scale


@compiled
def span(belief: Struct, number: int, lower: int, copies: int) -> Row:
    """The probability that the holder has `lower` loose cards below `number`, and `copies` of it.

    `lower` may be as large as the holder's `most_room`.
    """
    below, above = lanes(belief.below), lanes(belief.above)
    ways = below[number - 1, COPIES + lower] * above[number, lower + copies]
    return ways * lanes(belief.offer)[number, copies]


@compiled
def _make_first_claims(belief: Struct, holder: int) -> None:
    """They share the holder's room evenly among the loose cards that it may hold."""
    evidence, claim = belief.evidence, lanes(belief.claim)
    room, weight = lanes(evidence.room)[holder], lanes(evidence.weight)
    candidates = spread(0, room)
    for number in range(1, BY_NUMBER):
        candidates += where(weight[holder, number, 1] > 0, lanes(evidence.loose)[number], 0.0)
    rate = room / (larger(candidates - room, 0.0) + 1)
    for number in range(1, BY_NUMBER):
        power = spread(1, room)
        for copies in range(COUNTS):
            claim[holder, number, copies] = weight[holder, number, copies] * power
            power *= rate
        if evidence.tied_to[holder] == NOBODY:  # then a full hand has no say
            claim[holder, number, 0] = where(room > 0, claim[holder, number, 0], 1.0)


@compiled
def _combine(a: Weights, b: Weights) -> Weights:
    return (
        a[0] * b[0],
        a[0] * b[1] + a[1] * b[0],
        a[0] * b[2] + a[1] * b[1] + a[2] * b[0],
        a[0] * b[3] + a[1] * b[2] + a[2] * b[1] + a[3] * b[0],
    )


@compiled
def _claim_of(belief: Struct, holder: int, number: int) -> Weights:
    claim = lanes(belief.claim)
    none, one = claim[holder, number, 0], claim[holder, number, 1]
    return none, one, claim[holder, number, 2], claim[holder, number, 3]


@compiled
def _claim_of_pair(belief: Struct, team: int, number: int) -> Weights:
    a, b = _claim_of(belief, team, number), _claim_of(belief, belief.evidence.tied_to[team], number)
    tie = lanes(belief.evidence.tie)
    return (
        a[0] * b[0] * tie[team, number, 0, 0],
        a[0] * b[1] * tie[team, number, 0, 1] + a[1] * b[0] * tie[team, number, 1, 0],
        (a[0] * b[2] * tie[team, number, 0, 2] + a[1] * b[1] * tie[team, number, 1, 1])
        + a[2] * b[0] * tie[team, number, 2, 0],
        (a[0] * b[3] * tie[team, number, 0, 3] + a[1] * b[2] * tie[team, number, 1, 2])
        + a[2] * b[1] * tie[team, number, 2, 1]
        + a[3] * b[0] * tie[team, number, 3, 0],
    )


@inlined
def _left_to_others(belief: Struct, holder: int, number: int) -> Weights:
    """How well the others take up the rest, if `holder` and its mate take 0 to 3 copies."""
    evidence, loose = belief.evidence, lanes(belief.evidence.loose)[number]
    zero = spread(0, loose)
    rest = spread(1, loose), zero, zero, zero
    for index in range(evidence.num_holders if evidence.most_room[holder] else 0):
        other = evidence.order[index]
        mate = evidence.tied_to[other]
        if mate == NOBODY and other != holder and evidence.most_room[other]:
            rest = _combine(rest, _claim_of(belief, other, number))
        elif other < mate and other != holder and mate != holder:
            rest = _combine(rest, _claim_of_pair(belief, other, number))
    one, two, three = loose == 1, loose == 2, loose == 3
    return (
        where(three, rest[3], where(two, rest[2], where(one, rest[1], 1.0))),
        where(three, rest[2], where(two, rest[1], where(one, rest[0], 0.0))),
        where(three, rest[1], where(two, rest[0], 0.0)),
        where(three, rest[0], 0.0),
    )


@compiled
def _collect_offers(belief: Struct, holder: int) -> None:
    """Set what each number offers `holder`, with the holder's own weight multiplied in."""
    evidence, offer, claim = belief.evidence, lanes(belief.offer), lanes(belief.claim)
    mate, tie, weight = evidence.tied_to[holder], lanes(evidence.tie), lanes(evidence.weight)
    for number in range(1, BY_NUMBER):
        left = _left_to_others(belief, holder, number)
        for copies in range(COUNTS):
            offer[number, copies] = left[copies]
        for copies in range(COUNTS if mate != NOBODY else 0):
            total = spread(0, left[0])
            for mates in range(COUNTS - copies):
                a, b = (copies, mates) if holder < mate else (mates, copies)
                both = tie[min(holder, mate), number, a, b] * claim[mate, number, mates]
                total += both * offer[number, copies + mates]
            offer[number, copies] = total
        for copies in range(COUNTS):
            offer[number, copies] *= weight[holder, number, copies]
        offer[number, 0] = where(lanes(evidence.room)[holder] > 0, offer[number, 0], 1.0)


@compiled
def _run_chain(belief: Struct, holder: int) -> None:
    """Forward and backward over the numbers. The margins of `below` and `above` hold zeros."""
    room, most_room = lanes(belief.evidence.room)[holder], belief.evidence.most_room[holder]
    below, above, offer = lanes(belief.below), lanes(belief.above), lanes(belief.offer)
    below[0, COPIES] = 1.0
    for filled in range(most_room + COUNTS):
        above[TOP_NUMBER, filled] = where(room == filled, spread(1, room), 0.0)
    for up in range(1, BY_NUMBER):
        down = BY_NUMBER - up
        a = offer[up, 0], offer[up, 1], offer[up, 2], offer[up, 3]
        b = offer[down, 0], offer[down, 1], offer[down, 2], offer[down, 3]
        for filled in range(most_room + 1):
            forward, backward = below[up - 1, COPIES + filled] * a[0], above[down, filled] * b[0]
            for copies in range(1, COUNTS):
                forward += below[up - 1, COPIES + filled - copies] * a[copies]
                backward += above[down, filled + copies] * b[copies]
            below[up, COPIES + filled], above[down - 1, filled] = forward, backward
        for margin in range(1, COUNTS):
            above[down - 1, most_room + margin] = 0.0


@compiled
def _renew_claims(belief: Struct, holder: int) -> None:
    evidence, claim = belief.evidence, lanes(belief.claim)
    below, above, weight = lanes(belief.below), lanes(belief.above), lanes(evidence.weight)
    for number in range(1, BY_NUMBER):
        none = one = two = three = spread(0, below[0, 0])
        for filled in range(evidence.most_room[holder] + 1):
            lower = below[number - 1, COPIES + filled]
            none = none + lower * above[number, filled]
            one = one + lower * above[number, filled + 1]
            two = two + lower * above[number, filled + 2]
            three = three + lower * above[number, filled + 3]
        ways = (
            none * weight[holder, number, 0],
            one * weight[holder, number, 1],
            two * weight[holder, number, 2],
            three * weight[holder, number, 3],
        )
        total = ways[0] + ways[1] + ways[2] + ways[3]
        is_open = (lanes(evidence.room)[holder] > 0) & (lanes(evidence.loose)[number] > 0)
        for copies in range(COUNTS):
            as_it_was = claim[holder, number, copies]
            claim[holder, number, copies] = where(is_open, ways[copies] / total, as_it_was)
