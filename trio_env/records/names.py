"""The names that records and results give agents. Two different agents never share one."""

import itertools
import os
from collections.abc import Container, Iterable, Mapping
from typing import Any

from trio_env.registry import Player, is_agent, name_of, parse_spec

MAX_GIVEN_NAME = 1000  # characters

Named = Player | Mapping[str, Player]  # {name: agent} gives the agent a name


class Names:
    """The names in one run or one game.

    Attributes:
        stands_for: The spec behind each name that is not itself that spec, as with an alias.
    """

    def __init__(self) -> None:
        self.stands_for: dict[str, str] = {}
        self._agents: dict[str, Any] = {}  # kept, so that no object's id is used again
        self._given: dict[tuple[str, object], str] = {}

    def add(self, agent: Named, is_twin: bool = False) -> str:
        """The agent's name, with a number if another has that name. It gets the same one again.

        A twin counts as another agent, even if the same one was added before.
        """
        wanted, player = split_name(agent)
        spec = resolved(player)
        key = wanted, spec or id(player)
        if key in self._given and not is_twin:
            return self._given[key]
        if spec and not is_twin and (other := resolved(self._agents.get(wanted))):
            raise ValueError(
                f"the name {wanted!r} stands for both {other} and {spec}: "
                "give each a name of its own"
            )
        name = _unused(wanted, self._agents)
        self._agents[name] = player
        self._given.setdefault(key, name)
        if spec not in (None, wanted):
            self.stands_for[name] = str(spec)
        return name

    def info(self) -> dict[str, Any]:
        """What a record's `info` says of these names."""
        return {"stands_for": dict(self.stands_for)} if self.stands_for else {}


def meanings_of(names: Iterable[str], info: Mapping[str, Any]) -> tuple[str, ...]:
    """For each name, the spec that a record's `info` gives for it, or else the name."""
    if not isinstance(stands_for := info.get("stands_for"), dict):
        return tuple(names)
    return tuple(str(stands_for.get(name, name)) for name in names)


def listed(agents: Named | Iterable[Named]) -> list[Named]:
    """One agent, several, or a dict of named ones, as a list."""
    if isinstance(agents, Mapping):
        return [{name: agent} for name, agent in agents.items()]
    is_one = isinstance(agents, str) or is_agent(agents) or not isinstance(agents, Iterable)
    return [agents] if is_one else list(agents)  # type: ignore[arg-type, list-item]


def split_name(agent: Named) -> tuple[str, Any]:
    """The name that an agent was given, or else its own, and the agent without it."""
    if not isinstance(agent, Mapping):
        return name_of(agent), agent
    if len(agent) != 1:
        raise ValueError(f"expected one agent, as {{name: agent}}, not {len(agent)}")
    [(name, player)] = agent.items()
    if isinstance(player, int | float):
        raise ValueError(f"here a dict is {{name: agent}}, and has no weights: {player!r}")
    if not (isinstance(name, str) and name.strip() and len(name) <= MAX_GIVEN_NAME):
        raise ValueError(
            f"an agent's name must be text of 1 to {MAX_GIVEN_NAME:,} characters, not {name!r:.60}"
        )
    return name, player


def resolved(player: object) -> str | None:
    """A spec with its alias replaced by what it stands for. None for anything but a spec."""
    if not isinstance(player, str | os.PathLike):
        return None
    text, built_in = os.fspath(player), parse_spec(player).built_in
    _, at, arguments = text.partition("@")
    return f"{built_in}{at}{arguments}" if built_in else text


def _unused(name: str, taken: Container[str]) -> str:
    numbered = (f"{name} ({number})" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one not in taken)
