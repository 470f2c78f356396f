"""The read belief's chance of each holding, for many views at once."""

import numpy as np

from trio_env._native import kernel
from trio_env._native.lanes import LANES, Scratch, lanes, spread
from trio_env._native.structs import Array
from trio_env.engine.state import BY_NUMBER, MAX_SEATS, TOP_NUMBER
from trio_env.knowledge.approximate import BELIEF, first_sweep, solve_holder, span
from trio_env.knowledge.evidence import MIDDLE, gather_evidence, kind_of_view
from trio_env.knowledge.hints import weigh_hints
from trio_env.knowledge.swaps import COUNTS

_belief = Scratch(BELIEF)


def chances_of_holdings(views: Array, hints: Array) -> Array:
    """[view, seat, number - 1, copies], by the approximate method."""
    kinds, chances = np.empty(len(views), np.int64), np.zeros(hints.shape, np.float32)
    _write_kinds(views, kinds)
    in_lanes = np.empty((MAX_SEATS, TOP_NUMBER, COUNTS, LANES))
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        for first in range(0, len(rows), LANES):
            _solve(_belief.array, views, hints, rows[first : first + LANES], in_lanes, chances)
    return chances


@kernel
def _write_kinds(views: Array, kinds: Array) -> None:
    for row in range(len(views)):
        kinds[row] = kind_of_view(views[row])


@kernel
def _solve(
    beliefs: Array, views: Array, hints: Array, rows: Array, loose: Array, chances: Array
) -> None:
    belief, evidence = beliefs[0], beliefs[0].evidence
    gather_evidence(evidence, views, rows)
    weigh_hints(evidence, hints, rows)
    first_sweep(belief)
    for index in range(evidence.num_holders):
        seat = evidence.order[index]
        solve_holder(belief, seat)
        for number in range(1, BY_NUMBER if seat != MIDDLE else 0):
            for copies in range(COUNTS):
                total = spread(0)
                for lower in range(evidence.most_room[seat] - copies + 1):
                    total += span(belief, number, lower, copies)
                lanes(loose)[seat, number - 1, copies] = total
            for lane, row in enumerate(rows):
                known = int(evidence.known[seat, number, lane])
                for copies in range(COUNTS - known):
                    chance = loose[seat, number - 1, copies, lane]
                    chances[row, seat, number - 1, known + copies] = chance
