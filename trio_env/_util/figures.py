"""Measured figures as text, so that all commands and reports show the same doubts."""

from collections.abc import Sequence
from typing import Any

_MOST_DIGITS = 9


def interval(
    ends: Sequence[float], kind: str = "%", digits: int = 1, sign: str = "", scale: float = 1
) -> str:
    """As in "31.2% to 35.0%", with more digits if the two ends would otherwise look equal.

    `kind` and `sign` are those of a format spec.
    """
    for shown in range(digits, _MOST_DIGITS):
        low, high = (f"{scale * end:{sign}.{shown}{kind}}" for end in ends)
        if float(low.rstrip("%")) != float(high.rstrip("%")):
            break
    return f"{low} to {high}"


def points(difference: float) -> str:
    """A difference between two win rates, in percentage points."""
    return f"{100 * difference:+.1f}"


def interval_in_points(ends: Sequence[float]) -> str:
    return interval(ends, "f", sign="+", scale=100)


def truncation(truncated: int, games: int, before: str = "; ") -> str:
    """A remark to follow a figure that rests on these games. Empty if all were played out."""
    return f"{before}{truncated:,} of {games:,} games truncated" if truncated else ""


def remarks(result: Any, before: str = "; ") -> str:
    """The same for an arena's result, which also counts draws and forfeits."""
    parts = unusual_games(result)
    if not parts:
        return ""
    count, _, kind = parts[0].partition(" ")
    return before + ", ".join([f"{count} of {result.games:,} games {kind}", *parts[1:]])


def unusual_games(result: Any) -> list[str]:
    """As in ["3 truncated", "5 forfeited (2 by opponents)"]."""
    counts = {"truncated": result.truncated, "drawn": result.draws, "forfeited": result.forfeits}
    parts = [f"{count:,} {kind}" for kind, count in counts.items() if count]
    if result.own_forfeits not in (None, result.forfeits):
        parts[-1] += f" ({result.forfeits - result.own_forfeits:,} by opponents)"
    return parts
