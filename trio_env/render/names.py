"""Agents' names, cut to fit the table so that they can still be told apart."""

import functools
import itertools
import re

_LONGEST = 18
_PARTS = (r"[^/\\@,:]+", r"[^\W_]+")  # the parts of a path or a spec, and then single words


def _printable(name: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in name)  # a terminal obeys control codes


def shortened(name: str) -> str:
    """The end of a path or a module's name tells more than its start. `chat` gets its model's."""
    if model := re.match(r"chat@(?:.*,)? *model *= *([^,]*[^,/])", name):
        name = model[1].rpartition("/")[2][:_LONGEST]
    name = _printable(name).removesuffix(".safetensors").removesuffix("/policy")
    return name if len(name) <= _LONGEST else f"...{name[3 - _LONGEST :]}"


def _what_differs(name: str, alike: list[str]) -> str:
    for pattern in _PARTS:
        shared = set.intersection(*(set(re.findall(pattern, other)) for other in alike))
        own = "/".join(part for part in re.findall(pattern, name) if part not in shared)
        if 0 < len(own) <= _LONGEST:
            return _printable(own)
    first = next(n for n in itertools.count() if len({other[n : n + 1] for other in alike}) > 1)
    start = max(first - _LONGEST // 2, 0)
    return _printable(name[start : start + _LONGEST])


@functools.lru_cache(maxsize=64)
def seat_names(agents: tuple[str, ...]) -> tuple[str, ...]:
    """A short name for each seat. Those that would still be the same get the seat's number."""
    short = []
    for name in agents:
        alike = [other for other in set(agents) if shortened(other) == shortened(name)]
        short.append(shortened(name) if len(alike) == 1 else _what_differs(name, alike))
    return tuple(
        name if name.strip() and short.count(name) == 1 else f"{name} {seat}".strip()
        for seat, name in enumerate(short)
    )
