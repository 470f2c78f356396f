"""The games behind a figure that did not end in a plain win or loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trio_env.arena.running.tally import Tally


@dataclass(frozen=True, kw_only=True)
class GameCounts:
    """What every result with `games` and `truncated` also counts. No game is of two kinds.

    Attributes:
        draws: The games in which the cards ran out. They are not wins.
        forfeits: The games that any side forfeited. Such a game is a win for every other side.
        own_forfeits: Those of them that the agent's side forfeited. It is None in a result that
            is not about one side.
    """

    draws: int = 0
    forfeits: int = 0
    own_forfeits: int | None = None


def counts_of(tallies: Sequence[Tally], of_agent: bool = True) -> dict[str, Any]:
    """`games`, `truncated` and the fields of `GameCounts`, over these matches."""
    endings = {"truncated": "truncated", "draws": "draw", "forfeits": "forfeit"}
    return {
        "games": sum(one.match.games for one in tallies),
        **{name: sum(one.endings[ending] for one in tallies) for name, ending in endings.items()},
        "own_forfeits": sum(one.own_forfeits for one in tallies) if of_agent else None,
    }


def summed(results: Sequence[Any]) -> dict[str, Any]:
    """The same over results that are each about one side."""
    names = "games", "truncated", *GameCounts.__annotations__
    return {name: sum(getattr(one, name) for one in results) for name in names}
