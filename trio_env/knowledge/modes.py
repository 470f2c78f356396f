"""How every set of inputs shows the mode."""

from trio_env._native import inlined
from trio_env._native.structs import Array, Struct


@inlined
def mark_mode(row: Array, rules: Struct) -> None:
    """Simple, spicy or nana, told by what wins, so that any mode fits these three values."""
    row[0] = rules.three_trios_win and not rules.connected_trios_win
    row[1] = rules.connected_trios_win and not rules.three_trios_win
    row[2] = rules.three_trios_win and rules.connected_trios_win
