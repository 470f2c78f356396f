"""Exact belief and exact samples, by a forward-backward pass over the numbers.

The state is how much of each hand's room is filled, as one mixed-radix index. The middle takes
what is left, so it needs no digit.
"""

import itertools
from typing import NamedTuple

import numpy as np

from trio_env.compiling import compiled, kernel
from trio_env.engine.state import BY_NUMBER, MAX_TEAMS, NOBODY, TOP_NUMBER
from trio_env.engine.structs import Array, Struct
from trio_env.knowledge.evidence import BELIEF, HOLDERS, MIDDLE, gather_evidence
from trio_env.knowledge.swaps import COUNTS

# Every way to share up to three copies among the holders.
_SHARES = np.array(
    [
        np.bincount(np.array(holders, int), minlength=HOLDERS)
        for copies in range(COUNTS)
        for holders in itertools.combinations_with_replacement(range(HOLDERS), copies)
    ]
)


class Lattice(NamedTuple):
    fills: Array  # [state, hand]
    jumps: Array  # [share]: how far a share moves the state
    weights: Array  # [number, share]
    completions: Array  # [number, state]: the weight of filling the rest with higher numbers


@kernel
def _weigh_shares(beliefs: Array, views: Array, shares: Array, weights: Array) -> None:
    belief = beliefs[0]
    gather_evidence(belief, views[0])
    evidence = belief.evidence
    for number in range(1, BY_NUMBER):
        for index in range(len(shares)):
            share, weight, copies = shares[index], 1.0, 0
            for holder in range(HOLDERS):
                weight *= evidence.weight[holder, number, share[holder]]
                copies += share[holder]
            for team in range(MAX_TEAMS):
                other = evidence.tied_to[team]
                if other > team:
                    weight *= belief.tie[team, number, share[team], share[other]]
            weights[number, index] = weight if copies == evidence.loose[number] else 0.0


@compiled
def _fits(evidence: Struct, fill: Array, share: Array) -> bool:
    overflowing = 0
    for seat in range(MIDDLE):
        overflowing += fill[seat] + share[seat] > evidence.room[seat]
    return overflowing == 0


@kernel
def _backward(beliefs: Array, shares: Array, lattice: Lattice) -> None:
    fills, jumps, weights, completions = lattice
    completions[TOP_NUMBER, len(fills) - 1] = 1.0
    for number in range(TOP_NUMBER, 0, -1):
        for index in range(len(shares)):
            if weights[number, index] == 0:
                continue
            for state in range(len(fills) - jumps[index]):
                rest = completions[number, state + jumps[index]]
                if rest > 0 and _fits(beliefs[0].evidence, fills[state], shares[index]):
                    completions[number - 1, state] += weights[number, index] * rest


@compiled
def _chance_of_share(
    evidence: Struct, shares: Array, lattice: Lattice, number: int, state: int, index: int
) -> float:
    weight = lattice.weights[number, index]
    if weight == 0 or not _fits(evidence, lattice.fills[state], shares[index]):
        return 0.0
    rest = lattice.completions[number, state + lattice.jumps[index]]
    return weight * rest / lattice.completions[number - 1, state]


@kernel
def _forward(beliefs: Array, shares: Array, lattice: Lattice, reached: Array) -> None:
    belief, placed = beliefs[0], 0
    reached[0, 0] = 1.0
    for number in range(1, BY_NUMBER):
        for state in range(len(lattice.fills)):
            for index in range(len(shares) if reached[number - 1, state] > 0 else 0):
                chance = _chance_of_share(belief.evidence, shares, lattice, number, state, index)
                if chance > 0:
                    chance *= reached[number - 1, state]
                    reached[number, state + lattice.jumps[index]] += chance
                    in_middle = placed
                    for seat in range(MIDDLE):
                        fill = lattice.fills[state, seat]
                        belief.span[seat, number, fill, shares[index, seat]] += chance
                        in_middle -= fill
                    belief.span[MIDDLE, number, in_middle, shares[index, MIDDLE]] += chance
        placed += belief.evidence.loose[number]


@kernel
def _draw(beliefs: Array, shares: Array, lattice: Lattice, draws: Array, drawn: Array) -> None:
    for sample in range(len(draws)):
        state = 0
        for number in range(1, BY_NUMBER):
            left, chosen = draws[sample, number], NOBODY
            for index in range(len(shares)):
                chance = _chance_of_share(
                    beliefs[0].evidence, shares, lattice, number, state, index
                )
                if chance > 0 and left >= 0:
                    left, chosen = left - chance, index
            state += lattice.jumps[chosen]
            drawn[sample, number] = chosen


class ExactBelief:
    """The solved lattice of one view (an array of one VIEW record)."""

    def __init__(self, view: Array) -> None:
        self._belief = np.zeros(1, BELIEF)
        weights = np.zeros((BY_NUMBER, len(_SHARES)))
        _weigh_shares(self._belief, view, _SHARES, weights)
        digits = self._belief["evidence"]["room"][0, :MIDDLE] + 1
        fills = np.ascontiguousarray(np.indices(digits).reshape(MIDDLE, -1).T)
        strides = np.append(np.cumprod(digits[:0:-1])[::-1], 1)
        completions = np.zeros((BY_NUMBER, len(fills)))
        self._lattice = Lattice(fills, _SHARES[:, :MIDDLE] @ strides, weights, completions)
        _backward(self._belief, _SHARES, self._lattice)

    def spans(self) -> Array:
        """An array of one BELIEF record, with its answer filled in."""
        self._belief["span"] = 0
        _forward(self._belief, _SHARES, self._lattice, np.zeros_like(self._lattice.completions))
        return self._belief

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """The loose copies that each holder gets, as [sample, holder, number]."""
        drawn = np.zeros((count, BY_NUMBER), np.int64)
        _draw(self._belief, _SHARES, self._lattice, rng.random((count, BY_NUMBER)), drawn)
        return _SHARES[drawn].transpose(0, 2, 1)
