"""From an agent spec to an agent."""

import difflib
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trio_env.agents.base import Agent
from trio_env.agents.bayes import BayesBot
from trio_env.agents.forgetful import ForgetfulBot
from trio_env.agents.memory import MemoryBot
from trio_env.agents.random_bot import RandomBot

AgentSpec = str | os.PathLike[str]
_FACTORY = re.compile(r"[\w.]{2,}:[\w.]+|\w:\w+")


def _saved_policy(path: Path, seed: int | None) -> Agent:
    from trio_env.agents.policy import PolicyAgent
    from trio_env.agents.policy_file import load_policy

    return PolicyAgent(load_policy(path), seed, name=str(path))


def _champion(seed: int | None) -> Agent:
    return _saved_policy(Path(__file__).parent / "weights" / "champion.safetensors", seed)


BUILT_IN: dict[str, Callable[..., Agent]] = {
    "random": RandomBot,
    "forgetful": ForgetfulBot,
    "memory": MemoryBot,
    "bayes": BayesBot,
    "champion": _champion,
}


def make_agent(spec: AgentSpec, seed: int | None = None) -> Agent:
    """Make a built-in agent by name, load a saved policy by path, or call `module:factory`.

    "forgetful@0.25" sets the rate of forgetting. A factory gets `seed` if it has that parameter.
    """
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(_unknown(spec))
    if isinstance(spec, str):
        if spec in BUILT_IN:
            return BUILT_IN[spec](seed)
        if rate := re.fullmatch(r"forgetful@(-?\d*\.?\d+)", spec):
            return ForgetfulBot(seed, float(rate[1]))
        if _FACTORY.fullmatch(spec):
            return _call_factory(spec, seed)
    path = Path(spec).expanduser()
    if os.path.isdir(path):
        path /= "policy.safetensors"
    if os.path.exists(path) or path.suffix == ".safetensors":
        return _saved_policy(path, seed)
    raise ValueError(_unknown(spec))


def _unknown(spec: object) -> str:
    close = difflib.get_close_matches(str(spec).lower(), BUILT_IN, n=1)
    return (
        f"unknown agent {str(spec)!r}{f' (did you mean {close[0]!r}?)' if close else ''}: use one "
        f"of {', '.join(BUILT_IN)}, forgetful@RATE, the path of a saved policy, or module:factory"
    )


def _call_factory(spec: str, seed: int | None) -> Agent:
    module_name, _, attributes = spec.partition(":")
    # Unlike `python`, an installed command does not look for modules in the current folder.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        factory: Any = importlib.import_module(module_name)
        for attribute in attributes.split("."):
            factory = getattr(factory, attribute)
        takes_seed = "seed" in inspect.signature(factory).parameters
        agent = factory(seed=seed) if takes_seed else factory()
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot make agent {spec!r}: {type(error).__name__}: {error}") from error
    if not isinstance(agent, Agent):
        raise ValueError(f"{spec!r} returned a {type(agent).__name__}, which has no act(view)")
    return agent
