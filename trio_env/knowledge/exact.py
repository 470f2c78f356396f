"""Exact belief and exact samples, by a forward-backward pass over the numbers.

The state is how much of each hand's room is filled, as one mixed-radix index. The middle takes
what is left, so it needs no digit.
"""

import itertools
from typing import NamedTuple

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.lanes import Scratch
from trio_env._native.structs import Array
from trio_env.engine.state import BY_NUMBER, MAX_TEAMS, NOBODY, TOP_NUMBER
from trio_env.knowledge.evidence import (
    FIRST_ROW,
    HOLDERS,
    MIDDLE,
    SPANS_SHAPE,
    evidence_struct,
    gather_evidence,
)
from trio_env.knowledge.hints import NO_HINTS, weigh_hints
from trio_env.knowledge.swaps import COUNTS

# Every way to share up to three copies among the holders.
_SHARES = np.array(
    [
        np.bincount(np.array(holders, int), minlength=HOLDERS)
        for copies in range(COUNTS)
        for holders in itertools.combinations_with_replacement(range(HOLDERS), copies)
    ]
)
_evidence = Scratch(evidence_struct(1))


class Lattice(NamedTuple):
    room: Array  # [hand]
    loose: Array  # [number]
    fills: Array  # [state, hand]
    jumps: Array  # [share]: how far a share moves the state
    weights: Array  # [number, share]
    completions: Array  # [number, state]: the weight of filling the rest with higher numbers


@kernel
def _weigh_shares(
    blocks: Array, views: Array, hints: Array, rows: Array, shares: Array, weights: Array
) -> None:
    evidence = blocks[0]
    gather_evidence(evidence, views, rows)
    weigh_hints(evidence, hints, rows)
    for number in range(1, BY_NUMBER):
        for index in range(len(shares)):
            share, weight, copies = shares[index], 1.0, 0
            for holder in range(HOLDERS):
                if holder < evidence.num_players or holder == MIDDLE:
                    weight *= evidence.weight[holder, number, share[holder], 0]
                    copies += share[holder]
                elif share[holder]:
                    weight = 0.0
            for team in range(MAX_TEAMS):
                other = evidence.tied_to[team]
                if other > team:
                    weight *= evidence.tie[team, number, share[team], share[other], 0]
            weights[number, index] = weight if copies == evidence.loose[number, 0] else 0.0


@compiled
def _fits(room: Array, fill: Array, share: Array) -> bool:
    overflowing = 0
    for seat in range(MIDDLE):
        overflowing += fill[seat] + share[seat] > room[seat]
    return overflowing == 0


@kernel
def _backward(shares: Array, lattice: Lattice) -> None:
    room, _, fills, jumps, weights, completions = lattice
    completions[TOP_NUMBER, len(fills) - 1] = 1.0
    for number in range(TOP_NUMBER, 0, -1):
        for index in range(len(shares)):
            if weights[number, index] == 0:
                continue
            for state in range(len(fills) - jumps[index]):
                rest = completions[number, state + jumps[index]]
                if rest > 0 and _fits(room, fills[state], shares[index]):
                    completions[number - 1, state] += weights[number, index] * rest


@compiled
def _chance_of_share(shares: Array, lattice: Lattice, number: int, state: int, index: int) -> float:
    weight = lattice.weights[number, index]
    if weight == 0 or not _fits(lattice.room, lattice.fills[state], shares[index]):
        return 0.0
    rest = lattice.completions[number, state + lattice.jumps[index]]
    return weight * rest / lattice.completions[number - 1, state]


@kernel
def _forward(shares: Array, lattice: Lattice, reached: Array, spans: Array) -> None:
    placed = 0
    reached[0, 0] = 1.0
    for number in range(1, BY_NUMBER):
        for state in range(len(lattice.fills)):
            for index in range(len(shares) if reached[number - 1, state] > 0 else 0):
                chance = _chance_of_share(shares, lattice, number, state, index)
                if chance > 0:
                    chance *= reached[number - 1, state]
                    reached[number, state + lattice.jumps[index]] += chance
                    in_middle = placed
                    for seat in range(MIDDLE):
                        fill = lattice.fills[state, seat]
                        spans[seat, number, fill, shares[index, seat]] += chance
                        in_middle -= fill
                    spans[MIDDLE, number, in_middle, shares[index, MIDDLE]] += chance
        placed += lattice.loose[number]


@kernel
def _draw(shares: Array, lattice: Lattice, draws: Array, drawn: Array) -> None:
    for sample in range(len(draws)):
        state = 0
        for number in range(1, BY_NUMBER):
            left, chosen = draws[sample, number], NOBODY
            for index in range(len(shares)):
                chance = _chance_of_share(shares, lattice, number, state, index)
                if chance > 0 and left >= 0:
                    left, chosen = left - chance, index
            state += lattice.jumps[chosen]
            drawn[sample, number] = chosen


class ExactBelief:
    """The solved lattice of one view (an array of one VIEW record)."""

    def __init__(self, view: Array, hints: Array = NO_HINTS) -> None:
        weights, evidence = np.zeros((BY_NUMBER, len(_SHARES))), _evidence.array
        _weigh_shares(evidence, view, hints, FIRST_ROW, _SHARES, weights)
        room, loose = (evidence[name][0, :, 0].astype(np.int64) for name in ("room", "loose"))
        room[evidence["num_players"][0] : MIDDLE] = 0
        digits = room[:MIDDLE] + 1
        fills = np.ascontiguousarray(np.indices(digits.tolist()).reshape(MIDDLE, -1).T)
        strides = np.append(np.cumprod(digits[:0:-1])[::-1], 1)
        completions = np.zeros((BY_NUMBER, len(fills)))
        jumps = _SHARES[:, :MIDDLE] @ strides
        self._lattice = Lattice(room, loose, fills, jumps, weights, completions)
        _backward(_SHARES, self._lattice)

    def spans(self) -> Array:
        spans = np.zeros(SPANS_SHAPE)
        _forward(_SHARES, self._lattice, np.zeros_like(self._lattice.completions), spans)
        return spans

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """The loose copies that each holder gets, as [sample, holder, number]."""
        drawn = np.zeros((count, BY_NUMBER), np.int64)
        _draw(_SHARES, self._lattice, rng.random((count, BY_NUMBER)), drawn)
        return _SHARES[drawn].transpose(0, 2, 1)
