"""The options that the arena's functions share."""

import dataclasses
import difflib
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trio_env._util.checks import check_int
from trio_env._util.files import user_path
from trio_env.arena.entrants import Entrant, Named
from trio_env.arena.store import what_names_stood_for
from trio_env.arena.workers import MAX_WORKERS
from trio_env.engine.settings import Settings

_OF_A_TABLE = ("num_players", "players", "mode", "teams", "table", "tables", "settings")
_TABLE_HINT = "name a table, such as 'spicy-4-teams', or give Settings(...), after the agents"
_HINTS = dict.fromkeys(_OF_A_TABLE, _TABLE_HINT) | {
    "games": "give deals, each of which is played on every side",
    "opponents": "evaluate takes them as against",
    "partner": "evaluate takes one, and crossplay tries each agent as one",
    "observation": "an agent is given the view, and observes it at its own level",
}


@dataclass(frozen=True)
class RunOptions:
    """How matches are run, and where they are kept."""

    workers: int | None = 1  # None: every core, if the work is long enough to pay for that
    scheduler: str | None = None  # a Dask scheduler's address, instead of local workers
    out: Path | None = None  # a folder that keeps shards, to resume from
    records: Path | None = None  # a file for the record of every game
    progress: Callable[[int, int], object] | None = None  # called with games played and in all

    @classmethod
    def of(cls, function: str, options: Mapping[str, Any]) -> "RunOptions":
        """From the keywords that `function` did not know itself."""
        known = [field.name for field in dataclasses.fields(cls)]
        for name in options:
            if name not in known:
                close = difflib.get_close_matches(name, [*known, "deals", "seed", "max_turns"], 1)
                hint = f"did you mean {close[0]}?" if close else f"it has {', '.join(known)}"
                raise TypeError(f"{function} has no option {name!r}: {_HINTS.get(name, hint)}")
        return cls(**options)

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_int("workers", self.workers, 1, MAX_WORKERS)
        if self.scheduler is not None and self.workers not in (1, None):
            warnings.warn(
                "with a scheduler its own workers play, so workers is unused", stacklevel=5
            )
        if self.scheduler == "":
            raise ValueError("scheduler must be an address, such as tcp://HOST:PORT, not ''")
        if self.progress is not None and not callable(self.progress):
            raise ValueError(
                f"progress must be a function of games played and in all, not {self.progress!r}"
            )
        for name in ("out", "records"):
            object.__setattr__(self, name, as_path(name, getattr(self, name)))

    def entrant(self, agent: Named, tables: Sequence[Settings]) -> Entrant:
        return Entrant.of(agent, tables, what_names_stood_for(self.out))


def as_path(name: str, path: object) -> Path | None:
    if path is None:
        return None
    if not isinstance(path, str | os.PathLike) or path == "":
        raise ValueError(f"{name} must be a path, not {path!r}")
    return user_path(path)


def as_settings(table: Settings | str, max_turns: int | None = None) -> Settings:
    settings = table if isinstance(table, Settings) else Settings.from_name(table)
    return settings if max_turns is None else dataclasses.replace(settings, max_turns=max_turns)
