"""Agents as the arena holds them: named, checked, and ready to travel to a worker."""

import copy
import dataclasses
import functools
import inspect
import itertools
import logging
import os
import pickle
import random
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from trio_env._util.factories import names_a_factory
from trio_env.agents.base import Agent, check_table, plays_in_batches
from trio_env.arena import digests
from trio_env.engine.settings import Settings
from trio_env.envs.lineup import Player, name_of
from trio_env.registry import ALIASES, CHAMPIONS, call_factory, is_agent, make_agent, parse_spec

MAX_NAME_LENGTH = 1000

_log = logging.getLogger(__name__)

Named = Player | Mapping[str, Player]  # a mapping gives a name


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    # A factory travels as its spec. Any other agent travels whole, so a policy file is read once.
    source: Any
    is_batched: bool
    is_named: bool = True  # False for an object that only has its class's name
    is_ours: bool = False  # a built-in agent or a saved policy, with none of the user's code
    stands_for: str | None = None  # its spec with any alias resolved, unless that is its name
    policy_sha256: str | None = None  # of the files that its spec names
    modules: Mapping[str, str | None] = field(default_factory=dict)  # factory -> source digest

    @classmethod
    def of(
        cls, agent: Named, tables: Sequence[Settings], stood_for: Mapping[str, str] | None = None
    ) -> "Entrant":
        """Raise a ValueError now, before any game, if `agent` cannot play one of the tables.

        In a resumed run, an alias keeps the meaning that `stood_for` gives its name.
        """
        name = None
        if isinstance(agent, Mapping):
            if len(agent) != 1:
                raise ValueError(f"expected one agent, as {{name: agent}}, not {len(agent)}")
            [(name, agent)] = agent.items()
            _check_naming(name, agent)
        if is_agent(agent) or _makes_agents(agent):
            return cls._of_object(agent, tables, name)
        if isinstance(agent, str) and stood_for and (name or agent) in stood_for:
            name, agent = name or agent, _as_it_began(agent, stood_for[name or agent])
        return cls._of_spec(agent, tables, name)

    @classmethod
    def _of_object(cls, agent: Any, tables: Sequence[Settings], name: str | None) -> "Entrant":
        is_named = bool(name) or hasattr(agent, "name")
        entrant = cls(name or name_of(agent), agent, plays_in_batches(agent), is_named)
        return dataclasses.replace(entrant, is_batched=_check(entrant.instance(0), tables))

    @classmethod
    def _of_spec(cls, spec: Any, tables: Sequence[Settings], name: str | None) -> "Entrant":
        parsed, text = parse_spec(spec), os.fspath(spec)
        if "seed" in parsed.arguments and not parsed.factory:
            warnings.warn(f"{text} draws from the run's seed, not from its own", stacklevel=4)
        texts = [value for value in parsed.arguments.values() if isinstance(value, str)]
        files = [] if parsed.built_in else [parsed.policy, *map(os.path.expanduser, texts)]
        paths = [Path(one) for one in files if one]
        digest = digests.files_sha256(paths)
        made = make_agent(spec, seed=0)
        if parsed.policy and digest != digests.files_sha256(paths):  # training has just saved
            return cls._of_spec(spec, tables, name)
        named = parsed.factory or str(parsed.arguments.get("network"))
        factories = [named] if names_a_factory(named) else []
        _, at, arguments = text.partition("@")
        resolved = f"{parsed.built_in}{at}{arguments}" if parsed.built_in else text
        return cls(
            name or text,
            text if parsed.factory else made,
            _check(made, tables),
            is_ours=not factories,
            stands_for=None if resolved == (name or text) else resolved,
            policy_sha256=digest,
            modules={factory: digests.source_sha256(factory) for factory in factories},
        )

    def instance(self, seed: int) -> Agent:
        """An agent for one seat, which shares no memory and no random draws with any other."""
        source = self.source
        if isinstance(source, str):
            return make_agent(source, seed)
        if _makes_agents(source):
            try:
                return call_factory(source, seed)
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise ValueError(f"cannot make agent {self.name!r}: {cause}") from error
        try:
            return _reseeded_copy(source, seed)
        except Exception as error:
            if self.is_batched:  # what it remembers of a game is kept with that game
                return source  # type: ignore[no-any-return]
            raise ValueError(
                f"each seat needs its own copy of agent {self.name!r}, which cannot be copied "
                f"({error}): name it as module:factory instead"
            ) from error

    def identity(self) -> Any:
        """JSON that changes with its files, the user's code and the agent's attributes."""
        return self.name, self.policy_sha256, self._code_sha256

    @functools.cached_property
    def _code_sha256(self) -> str | None:
        if self.modules:
            loaded = map(digests.loaded_code_sha256, self.modules)
            return digests.state_sha256([*loaded, self._made_sha256()])
        if self.is_ours or not self.is_named:
            return None
        return digests.state_sha256([self.source, self._made_sha256()])

    def _made_sha256(self) -> str | None:
        """Of what a factory makes, with any weights that it loads, if that is always the same."""
        if not (isinstance(self.source, str) or _makes_agents(self.source)):
            return None
        first, again = (digests.state_sha256(self.instance(0)) for _ in range(2))
        return first if first == again else None

    def pack(self) -> bytes:
        """Its source for a worker. Lambdas and a notebook's classes can travel too."""
        try:
            return self._packed
        except Exception as error:
            raise ValueError(
                f"agent {self.name!r} cannot be sent to a worker ({error}): "
                "name it as module:factory, or use one worker"
            ) from error

    @functools.cached_property
    def _packed(self) -> bytes:
        # A Dask scheduler passes it on as it came.
        return self.source if isinstance(self.source, bytes) else cloudpickle.dumps(self.source)

    def __getstate__(self) -> dict[str, Any]:
        fields = {one.name: getattr(self, one.name) for one in dataclasses.fields(self)}
        return fields | {"source": self.pack()}

    def unpack(self) -> None:
        """On a worker. The user's modules must be those that the run itself imported."""
        for factory, expected in self.modules.items():
            digests.ensure_source(factory, expected)
        if isinstance(self.source, bytes):
            try:
                object.__setattr__(self, "source", pickle.loads(self.source))
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise ValueError(f"a worker cannot load agent {self.name!r}: {cause}") from error


def _as_it_began(spec: str, stood_for: str) -> str:
    alias, at, arguments = spec.partition("@")
    champion = stood_for.partition("@")[0]
    if alias not in ALIASES or champion not in CHAMPIONS:
        return spec
    if champion != ALIASES[alias]:
        _log.warning("%s stays %s, with which this run began.", alias, champion)
    return f"{champion}{at}{arguments}"


def _makes_agents(thing: object) -> bool:
    is_maker = isinstance(thing, type | functools.partial) or inspect.isroutine(thing)
    return is_maker and not is_agent(thing)


def _check(agent: Agent, tables: Sequence[Settings]) -> bool:
    """Return whether it plays in batches."""
    for table in tables:
        check_table(agent, table)
    return plays_in_batches(agent)


def _check_naming(name: object, agent: object) -> None:
    if isinstance(agent, int | float):
        raise ValueError(f"in the arena a dict is {{name: agent}}, and has no weights: {agent!r}")
    if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME_LENGTH):
        raise ValueError(
            f"an agent's name must be text of 1 to {MAX_NAME_LENGTH:,} characters, not {name!r:.60}"
        )


def _reseeded_copy(agent: Agent, seed: int) -> Agent:
    """Plain copies would all repeat one stream of draws, in every seat and every shard."""
    copies: dict[int, Any] = {}
    twin = copy.deepcopy(agent, copies)
    seeds = random.Random(seed)
    for generator in filter(digests.is_generator, copies.values()):
        own_seed = seeds.getrandbits(32)
        if isinstance(generator, random.Random):
            generator.seed(own_seed)
        elif isinstance(generator, np.random.BitGenerator):  # NumPy's others draw from one
            generator.state = type(generator)(own_seed).state
        elif hasattr(generator, "manual_seed"):
            generator.manual_seed(own_seed)
    return twin


def listed(agents: Named | Iterable[Named]) -> list[Named]:
    """One agent, a list of them or a dict of named ones, as a list for `Entrant.of`."""
    if isinstance(agents, Mapping):
        return [{name: agent} for name, agent in agents.items()]
    is_one = isinstance(agents, str) or is_agent(agents) or not isinstance(agents, Iterable)
    return [agents] if is_one else list(agents)  # type: ignore[arg-type, list-item]


def named_apart(entrants: Iterable[Entrant]) -> list[Entrant]:
    named: dict[str, Entrant] = {}
    for entrant in entrants:
        numbered = (f"{entrant.name} ({number})" for number in itertools.count(2))
        name = next(one for one in itertools.chain([entrant.name], numbered) if one not in named)
        named[name] = dataclasses.replace(entrant, name=name)
    return list(named.values())


def check_names(entrants: Iterable[Entrant]) -> None:
    """Results could not tell apart two specs of one name."""
    specs: dict[str, str] = {}
    for one in entrants:
        spec = one.stands_for or one.name
        if (one.is_ours or one.modules) and specs.setdefault(one.name, spec) != spec:
            raise ValueError(
                f"the name {one.name!r} stands for both {specs[one.name]} and {spec}: "
                "give each a name of its own"
            )


def what_names_stand_for(entrants: Iterable[Entrant]) -> dict[str, str]:
    return {one.name: one.stands_for for one in entrants if one.stands_for}
