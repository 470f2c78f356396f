"""Who played a recorded game and how it ended, read without playing it."""

import functools
from typing import Any, NamedTuple

from pydantic import BaseModel

from trio_env.engine.settings import Settings
from trio_env.engine.state import ENDINGS
from trio_env.records.lines import StoredSettings, from_line


class Summary(NamedTuple):
    table: str | None
    agents: tuple[str, ...]
    ending: str  # as `View.ending`, or "unfinished", or "damaged"
    winners: tuple[int, ...] = ()


class _Outcome(BaseModel):
    ending: str
    winners: tuple[int, ...]


class _Head(BaseModel):
    settings: StoredSettings
    agents: tuple[str, ...] = ()
    result: _Outcome | None = None


def summarise(text: bytes) -> Summary:
    """It trusts what the line says of itself. Only one that leaves that out is played."""
    try:
        head = _Head.model_validate_json(text)
        if head.result and head.result.ending in ENDINGS and head.agents:
            table = _table_name(**dict(head.settings))
            return Summary(table, head.agents, head.result.ending, head.result.winners)
        record = from_line(text)
    except ValueError:
        return Summary(None, (), "damaged")
    table, agents = record.settings.name, tuple(record.agents)
    if record.result is None:
        return Summary(table, agents, "unfinished")
    return Summary(table, agents, record.result.ending, record.result.winners)


@functools.lru_cache
def _table_name(**settings: Any) -> str:
    return Settings(**settings).name
