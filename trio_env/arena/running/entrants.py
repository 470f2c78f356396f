"""Agents as the arena holds them: named, checked, and ready to travel to a worker."""

import copy
import dataclasses
import functools
import os
import pickle
import random
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from trio_env._util.factories import names_a_factory
from trio_env.agents.base import Agent, check_table, plays_in_batches
from trio_env.agents.replies import ModelAgent, asks_a_model
from trio_env.arena.running import hashes
from trio_env.engine.settings import Settings
from trio_env.knowledge.view import View
from trio_env.mixture import Mixture
from trio_env.policies.agent import PolicyAgent
from trio_env.records.names import Named, resolved, split_name
from trio_env.registry import instantiate, is_agent, is_factory, make_agent, parse_spec

_CONNECTION = re.compile(r"\s*(timeout|retries|key_variable)\s*=")  # arguments of `chat`

# How the game that this thread plays gets a move from a named model. None is a forfeit.
ask_model: ContextVar[Callable[[str, ModelAgent, View], int | None]] = ContextVar("ask_model")


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    # A factory travels as its spec. Any other agent travels whole, so a policy file is read once.
    source: Any
    is_batched: bool
    is_ours: bool = False  # a built-in agent or a saved policy, with none of the user's code
    stands_for: str | None = None  # its spec with any alias resolved, unless that is its name
    files_sha256: str | None = None  # of the files that its spec names
    module_sha256: str | None = None  # of the user's module that makes it
    factory: str | None = None  # the module:factory in its spec, which a worker must import
    is_model: bool = False  # it asks a language model, and so never travels

    @classmethod
    def of(cls, agent: Named, tables: Sequence[Settings]) -> "Entrant":
        """Raise a ValueError now, before any game, if `agent` cannot play one of the tables."""
        name, player = split_name(agent)
        if not (is_agent(player) or is_factory(player)):
            return cls._of_spec(name, player, tables)
        code = hashes.definition_sha256(player)
        made = instantiate(player, 0)
        if _is_made_once(made):
            is_batched = _check(made, tables)
            return cls(name, made, is_batched, module_sha256=code, is_model=asks_a_model(made))
        entrant = cls(name, player, plays_in_batches(player), module_sha256=code)
        checked = entrant.instance(0) if made is player else made
        return dataclasses.replace(entrant, is_batched=_check(checked, tables))

    @classmethod
    def _of_spec(cls, name: str, spec: Any, tables: Sequence[Settings]) -> "Entrant":
        parsed = parse_spec(spec)
        if "seed" in parsed.arguments and not parsed.factory:
            warnings.warn(f"{spec} draws from the run's seed, not from its own", stacklevel=5)
        texts = [os.path.expanduser(one) for one in parsed.arguments.values() if type(one) is str]
        files = [] if parsed.built_in else [one for one in (parsed.policy, *texts) if one]
        sha256 = hashes.files_sha256(files)
        made = make_agent(spec, seed=0)
        if parsed.policy and sha256 != hashes.files_sha256(files):  # training has just saved
            return cls._of_spec(name, spec, tables)
        factory = parsed.factory
        if isinstance(made, PolicyAgent) and made.policy.graph is None:  # a graph needs no code
            network = made.policy.description.network
            factory = factory or (network if names_a_factory(network) else None)
        return cls(
            name,
            spec if parsed.factory and not _is_made_once(made) else made,
            _check(made, tables),
            is_ours=factory is None and not asks_a_model(made),
            stands_for=None
            if (meant := without_connection(resolved(spec) or name)) == name
            else meant,
            files_sha256=sha256,
            module_sha256=factory and hashes.factory_sha256(factory),
            factory=factory,
            is_model=asks_a_model(made),
        )

    def instance(self, seed: int) -> Agent:
        """An agent for one seat, which shares no memory and no random draws with any other."""
        source = self.source
        if self.is_model:
            return _ModelSeat(self.name, source)
        if not is_agent(source):
            return instantiate(source, seed)
        try:
            return _reseeded_copy(source, seed)
        except Exception as error:
            if self.is_batched:  # what it remembers of a game is kept with that game
                return source  # type: ignore[no-any-return]
            raise ValueError(
                f"each seat needs its own copy of agent {self.name!r}, which cannot be copied "
                f"({error}): name it as module:factory instead"
            ) from error

    def choices(self) -> dict["Entrant", float]:
        """Those who may play in its place, with their weights. Only a mixture has others."""
        return {self: 1.0}

    def meanings(self) -> dict[str, str]:
        """What its name stands for, if that is not its spec."""
        return {self.name: self.stands_for} if self.stands_for else {}

    def identity(self) -> Any:
        """JSON that changes with its name, its files, and the user's module or its prompts."""
        code = [self.source.version if self.is_model else self.module_sha256]
        return self.name, self.files_sha256, None if self.is_ours else code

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
        """On a worker. The user's module must be the one that the run itself imported."""
        if self.factory is not None:
            hashes.ensure_version(self.factory, self.module_sha256)
        if isinstance(self.source, bytes):
            try:
                object.__setattr__(self, "source", pickle.loads(self.source))
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise ValueError(f"a worker cannot load agent {self.name!r}: {cause}") from error


@dataclass
class _ModelSeat:
    name: str
    model: ModelAgent

    def act(self, view: View) -> Any:
        return ask_model.get()(self.name, self.model, view)


def without_connection(spec: str) -> str:
    """`chat` without the arguments that change no move, so that a resumed run may change them."""
    name, _, arguments = spec.partition("@")
    if name != "chat":
        return spec
    return f"chat@{','.join(one for one in arguments.split(',') if not _CONNECTION.match(one))}"


def _is_made_once(agent: Agent) -> bool:
    """One model serves all seats, and a mixture's members become entrants."""
    return asks_a_model(agent) or isinstance(agent, Mixture)


def _check(agent: Agent, tables: Sequence[Settings]) -> bool:
    """Return whether it plays in batches."""
    for table in tables:
        check_table(agent, table)
    return plays_in_batches(agent)


def _reseeded_copy(agent: Agent, seed: int) -> Agent:
    """Plain copies would all repeat one stream of draws, in every seat and every shard."""
    copies: dict[int, Any] = {}
    twin = copy.deepcopy(agent, copies)
    seeds = random.Random(seed)
    torch = sys.modules.get("torch")
    kinds = random.Random, np.random.RandomState, np.random.BitGenerator, np.random.Generator
    for generator in copies.values():
        if isinstance(generator, kinds) or (torch and type(generator) is torch.Generator):
            own_seed = seeds.getrandbits(32)
            if isinstance(generator, random.Random):
                generator.seed(own_seed)
            elif isinstance(generator, np.random.BitGenerator):  # NumPy's others draw from one
                generator.state = type(generator)(own_seed).state
            elif hasattr(generator, "manual_seed"):
                generator.manual_seed(own_seed)
    return twin


def what_names_stand_for(entrants: Iterable[Entrant]) -> dict[str, str]:
    return {name: spec for one in entrants for name, spec in one.meanings().items()}
