"""Agents as the arena holds them: named, checked, and ready to travel to a worker."""

import copy
import functools
import hashlib
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import trio_env
from trio_env.agents.base import Agent, BatchAgent, plays_in_batches
from trio_env.engine.settings import Settings
from trio_env.registry import BUILT_IN, AgentSpec, make_agent

_PLAYING_CODE = ("engine", "knowledge", "observation", "agents", "policies", "games")


@dataclass(frozen=True, eq=False)
class Entrant:
    name: str
    # A factory travels as its spec. Any other agent travels whole, so a policy file is read once.
    source: Agent | str
    is_batched: bool
    has_spec: bool = True
    policy_sha256: str | None = None
    code_sha256: str | None = None  # of the module that a `module:factory` spec names

    @classmethod
    def of(cls, agent: AgentSpec | Agent, tables: Sequence[Settings]) -> "Entrant":
        """Raise a ValueError now, before any game, if `agent` cannot play one of the tables."""
        made = agent if isinstance(agent, Agent) else make_agent(agent, seed=0)
        if isinstance(made, type):
            raise ValueError(f"expected an agent, not the class {made.__name__}: call it first")
        if isinstance(made, BatchAgent):
            for table in tables:
                made.check_table(table)
        is_batched = plays_in_batches(made)
        if isinstance(agent, Agent):
            name = str(getattr(agent, "name", type(agent).__name__))
            return cls(name, made, is_batched, has_spec=False)
        name = os.fspath(agent)
        module_name, colon, _ = name.partition(":")
        if colon and module_name in sys.modules:
            code = getattr(sys.modules[module_name], "__file__", None)
            return cls(name, name, is_batched, code_sha256=_sha256(Path(code or "")))
        path = Path(name).expanduser()
        policy = path / "policy.safetensors" if path.is_dir() else path
        digest = None if agent in BUILT_IN else _sha256(policy)
        return cls(name, made, is_batched, policy_sha256=digest)

    def instance(self, seed: int) -> Agent:
        """An agent for one seat, which shares no memory with any other."""
        if isinstance(self.source, str):
            return make_agent(self.source, seed)
        try:
            return copy.deepcopy(self.source)
        except Exception as error:
            raise ValueError(
                f"each seat needs its own copy of agent {self.name!r}, which cannot be copied "
                f"({error}): name it as module:factory instead"
            ) from error


def _sha256(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


@functools.cache
def playing_code_sha256() -> str:
    """Changes with the rules, the bots and the bundled weights."""
    digest = hashlib.sha256()
    for layer in _PLAYING_CODE:
        folder = Path(trio_env.__file__).with_name(layer)
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_text(encoding="utf-8").encode())
        for weights in sorted(folder.glob("weights/*.safetensors")):
            digest.update(weights.read_bytes())
    return digest.hexdigest()
