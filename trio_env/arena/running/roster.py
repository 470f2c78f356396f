"""`Roster`: all the agents of one run, each loaded once and under a name of its own."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from trio_env.arena.running.entrants import Entrant, without_connection
from trio_env.arena.running.mixtures import Mixed
from trio_env.arena.running.store import what_names_stood_for
from trio_env.engine.settings import Settings
from trio_env.mixture import Mixture
from trio_env.records.names import Named, Names, listed, resolved, split_name
from trio_env.registry import ALIASES, CHAMPIONS, one_for_each

MAX_AGENTS = 64

_log = logging.getLogger(__name__)


class Roster:
    """Each method raises a ValueError for an agent that cannot play all of `tables`."""

    def __init__(self, tables: Sequence[Settings], folder: Path | None) -> None:
        self._tables, self._stood_for = tables, what_names_stood_for(folder)
        self._names = Names()
        self._entrants: dict[str, Entrant] = {}

    def add(self, agent: Named, is_twin: bool = False) -> Entrant:
        """The same agent gets the same name again, unless it is to count as a twin.

        Each call gives a new entrant, so that a run's plan lists an agent once for each role.
        """
        agent = self._as_it_began(agent)
        if isinstance(agent, str) and without_connection(agent) != agent:
            agent = {without_connection(agent): agent}
        name = self._names.add(agent, is_twin)
        if name not in self._entrants:
            self._entrants[name] = self._load(name, agent)
        return dataclasses.replace(self._entrants[name], name=name)

    def _load(self, name: str, agent: Named) -> Entrant:
        entrant = Entrant.of(agent, self._tables)
        if not isinstance(mixture := entrant.source, Mixture):
            return entrant
        members, weights = list(map(self.add, mixture.weights)), list(mixture.weights.values())
        spec = resolved(split_name(agent)[1]) or mixture.name
        return Mixed.over(
            name, members, weights, stands_for=None if spec == name else spec, draws_as=name
        )

    def add_opponents(self, against: Named | Iterable[Named]) -> tuple[Entrant, ...]:
        """One agent for all other sides, or one for each."""
        agents = listed(against)
        for table in self._tables:
            one_for_each(agents, table.num_sides - 1, f"other sides on {table.name}")
        entrants = list(map(self.add, agents))
        by_name = {one.name: one for one in entrants}  # one that is listed twice is one entrant
        return tuple(by_name[one.name] for one in entrants)

    def add_field(self, event: str, agents: Iterable[Named]) -> list[Entrant]:
        """The agents that an event compares. One that is listed twice takes part twice."""
        field = listed(agents)
        if not 2 <= len(field) <= MAX_AGENTS:
            raise ValueError(f"{event} takes 2 to {MAX_AGENTS} agents, not {len(field)}")
        return [self.add(agent, is_twin=True) for agent in field]

    def _as_it_began(self, agent: Named) -> Named:
        """In a folder's run, an alias keeps the meaning that it had when the run began."""
        name, spec = split_name(agent)
        champion = self._stood_for.get(name, "").partition("@")[0]
        alias, at, arguments = spec.partition("@") if isinstance(spec, str) else ("", "", "")
        if alias not in ALIASES or champion not in CHAMPIONS or champion == ALIASES[alias]:
            return agent
        _log.warning("%s stays %s, with which this run began.", alias, champion)
        return {name: f"{champion}{at}{arguments}"}
