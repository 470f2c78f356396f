"""The reader's hints, multiplied into the evidence. Both kinds of belief then use them."""

import math

import numpy as np

from trio_env._native import compiled
from trio_env._native.structs import Array, Struct
from trio_env.engine.state import BY_NUMBER, MAX_SEATS, TOP_NUMBER
from trio_env.knowledge.evidence import lanes_in
from trio_env.knowledge.swaps import COUNTS

STRONGEST = 3.5  # a hint's limit either way, so that no holding ever gets the weight 0
NO_HINTS = np.zeros((0, MAX_SEATS, TOP_NUMBER, COUNTS), np.float32)


@compiled
def weigh_hints(evidence: Struct, hints: Array, rows: Array) -> None:
    """Call right after `gather_evidence`, with the same `rows`. `hints` has a row for each view."""
    for lane in range(lanes_in(evidence) if len(hints) else 0):
        row = rows[min(lane, len(rows) - 1)]
        for seat in range(evidence.num_players):
            for number in range(1, BY_NUMBER):
                known = int(evidence.known[seat, number, lane])
                # The solvers take the weight of no loose copy as given.
                base = _bounded(hints[row, seat, number - 1, known])
                for copies in range(1, COUNTS - known):
                    if evidence.weight[seat, number, copies, lane] > 0:
                        hint = _bounded(hints[row, seat, number - 1, known + copies])
                        evidence.weight[seat, number, copies, lane] *= math.exp(hint - base)


@compiled
def _bounded(hint: float) -> float:
    return min(max(float(hint), -STRONGEST), STRONGEST)
