"""One record as one line of JSON."""

import json
import math
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, FailFast, Field, ValidationError
from pydantic_core import from_json

from trio_env.engine.deal import Deal
from trio_env.engine.settings import ENV_VERSION, Settings
from trio_env.records.record import MAX_MOVES, GameRecord, Result

FORMAT_VERSIONS = (1, 2)  # 2 adds a table's sizes and replies, and is written only with these
_STARTS = [
    f'{{"version":{version},"env":"{ENV_VERSION}","settings":{{"num_players":'.encode()
    for version in FORMAT_VERSIONS
]
_SIZES = ("top_number", "hand_size", "trios_to_win")

_Item = TypeVar("_Item")
_List = Annotated[list[_Item], FailFast()]  # a million faults would take long to describe


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class StoredSettings(_Part):
    num_players: int
    mode: str
    teams: bool = False
    max_turns: int = Settings.max_turns
    top_number: int | None = None
    hand_size: int | None = None
    trios_to_win: int | None = None


class _Deal(_Part):
    hands: _List[_List[int]]
    middle: _List[int] = []
    first_player: int


class _Result(_Part):
    ending: str
    winners: _List[int]
    payoffs: _List[float]
    turns: int


class _Replies(_Part):
    move: int
    texts: _List[str]


class _Line(_Part):
    version: int
    env: str
    settings: StoredSettings
    deal: _Deal
    moves: _List[int] = Field(max_length=MAX_MOVES)
    agents: _List[str] = []
    result: _Result | None = None
    info: dict[str, Any] = {}
    replies: _List[_Replies] = []


_PARTS: dict[str, type[_Part]] = {
    "settings": StoredSettings,
    "deal": _Deal,
    "result": _Result,
    "replies": _Replies,
}


def to_line(record: GameRecord) -> str:
    settings = record.settings
    keys = [
        key for key in StoredSettings.model_fields if not settings.is_standard or key not in _SIZES
    ]
    fields: dict[str, Any] = {
        "version": 1 if settings.is_standard and not record.replies else 2,
        "env": ENV_VERSION,
        "settings": {key: getattr(settings, key) for key in keys},
        "deal": vars(record.deal),
        "moves": record.moves,
        "agents": record.agents,
        "result": record.result and record.result._asdict(),
    }
    if record.info:
        fields["info"] = record.info
    if record.replies:
        fields["replies"] = [{"move": m, "texts": t} for m, t in sorted(record.replies.items())]
    try:
        return json.dumps(fields, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise ValueError(f"a record's info must hold only JSON values: {error}") from None


def from_line(text: str | bytes) -> GameRecord:
    """The record, or a ValueError with the cause."""
    line = _parse(text)
    deal = Deal(tuple(map(tuple, line.deal.hands)), tuple(line.deal.middle), line.deal.first_player)
    forfeit = line.result is not None and line.result.ending == "forfeit"
    settings = Settings(**dict(line.settings))
    replies = {one.move: one.texts for one in line.replies}
    record = GameRecord(settings, deal, line.moves, line.agents, line.info, forfeit, replies)
    if line.result is not None:
        _check_result(line.result, record.result)
    return record


def is_partial(text: bytes) -> bool:
    """Whether this is what a writer that was killed leaves of a line."""
    return any(start.startswith(text[: len(start)]) for start in _STARTS) and _keys(text) is None


def looks_like_record(text: bytes) -> bool:
    """Whether the line was meant as a record, of any version, though it may be damaged."""
    return {"deal", "moves"} <= (_keys(text) or set()) or is_partial(text)


def _keys(text: bytes) -> set[str] | None:
    try:
        fields = from_json(text)
    except ValueError:
        return None
    return set(fields) if isinstance(fields, dict) else None


def _parse(text: str | bytes) -> _Line:
    try:
        fields = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")
        raise ValueError(f"not valid JSON ({cause}); each line holds one whole game") from None
    if not isinstance(fields, dict) or "version" not in fields:
        raise ValueError('not a game record, which is a JSON object with a "version"')
    for key, known in (("version", FORMAT_VERSIONS), ("env", (ENV_VERSION,))):
        if key in fields and fields[key] not in known:
            listed = " and ".join(map(repr, known))
            raise ValueError(f"{key} is {fields[key]!r:.40}, but this release reads only {listed}")
    try:
        return _Line.model_validate(fields)
    except ValidationError as error:
        raise ValueError(_first_fault(error)) from None


def _first_fault(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the spelling is the more useful half.
    fault = min(error.errors(include_url=False), key=lambda e: e["type"] != "extra_forbidden")
    *parents, last = fault["loc"]
    if fault["type"] == "extra_forbidden":
        part = _PARTS[str(parents[0])] if parents else _Line
        return f"unknown key {last!r:.40}; the keys there are {', '.join(part.model_fields)}"
    where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in fault["loc"])[1:]
    if fault["type"] == "missing":
        return f"{where} is missing"
    if fault["type"] == "too_long":
        return f"a record holds at most {MAX_MOVES:,} moves"
    expected = "Input should be an object" if fault["type"] == "model_type" else fault["msg"]
    return f"{where}{expected.removeprefix('Input')}, not {fault['input']!r:.40}"


def _check_result(stored: _Result, played: Result | None) -> None:
    if played is None:
        raise ValueError("the record has a result, but its moves do not finish the game")
    # Tools that rewrite JSON may round a payoff of -1/3.
    same_payoffs = len(stored.payoffs) == len(played.payoffs) and all(
        math.isclose(*pair, abs_tol=1e-3)
        for pair in zip(stored.payoffs, played.payoffs, strict=True)
    )
    for name, agrees in (
        ("ending", stored.ending == played.ending),
        ("winners", tuple(stored.winners) == played.winners),
        ("payoffs", same_payoffs),
        ("turns", stored.turns == played.turns),
    ):
        if not agrees:
            raise ValueError(
                f"result.{name} is {getattr(stored, name)!r:.60}, "
                f"but the moves lead to {json.dumps(getattr(played, name))}"
            )
