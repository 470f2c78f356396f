"""From an agent spec to an agent."""

import difflib
import inspect
import json
import os
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from trio_env._util.factories import import_factory, names_a_factory
from trio_env._util.files import user_path
from trio_env.agents.base import Agent
from trio_env.agents.bayes import BayesBot
from trio_env.agents.forgetful import ForgetfulBot
from trio_env.agents.memory import MemoryBot
from trio_env.agents.random_bot import RandomBot
from trio_env.engine.settings import Settings

AgentSpec = str | os.PathLike[str]
Player = AgentSpec | Agent | Callable[..., Agent]  # the last is a class, or another factory
Given = TypeVar("Given")

BOTS: dict[str, Callable[..., Agent]] = {
    "random": RandomBot,
    "forgetful": ForgetfulBot,
    "memory": MemoryBot,
    "bayes": BayesBot,
}
_WEIGHTS = Path(__file__).parent / "policies" / "weights"
CHAMPIONS = {name: _WEIGHTS / f"{name}.safetensors" for name in ("champion-v1", "champion-v2")}
ALIASES = {"champion": "champion-v2"}
BUILT_IN = (*BOTS, *ALIASES, *CHAMPIONS)

_POLICY_IN_RUN = "policy.safetensors"
_RATE = re.compile(r"forgetful@(-?\d*\.?\d+)")
_FIRST_ARGUMENT, _NEXT_ARGUMENT = re.compile(r"@(?=\w+\s*=)"), re.compile(r",\s*(?=\w+\s*=)")
_MIXTURE = "mixture@"
_MEMBER = re.compile(r"\s*(?:\[(.+?)\]|([^,=]+?))\s*=\s*(\d*\.?\d+(?:[eE][+-]?\d+)?)\s*(?:,|$)")
_CHAT = "trio_env.text.chat:ChatAgent"  # by name, since it rests on the packages above this module
_CHAT_ARGUMENTS = (
    *("model", "base_url", "memory", "temperature"),
    *("max_tokens", "timeout", "retries", "key_variable"),
)
_CONSTANTS = {"True": True, "False": False, "None": None}
_OWN_NETWORKS = (
    "For a Stable-Baselines3 model use as_agent(model) from trio_env.toolkits.sb3, for a torch "
    "module save_policy, and for any other network NetworkAgent from trio_env.toolkits.agent"
)


class Spec(NamedTuple):
    """What a spec stands for. The fields after `arguments` are None where it is not that."""

    arguments: dict[str, Any]
    built_in: str | None = None  # with an alias resolved
    factory: str | None = None  # module:factory
    policy: Path | None = None  # the file of a saved policy or of a champion
    mixture: dict[str, float] | None = None  # the weight of each member's spec


def parse_spec(spec: AgentSpec) -> Spec:
    """Split `NAME@key=value,key=value`, and tell what NAME is. Nothing is imported or read."""
    if not isinstance(spec, str | os.PathLike):
        raise ValueError(_not_an_agent(spec))
    name, arguments = os.fspath(spec), {}
    if isinstance(spec, str):
        if rate := _RATE.fullmatch(name):
            return Spec({"rate": float(rate[1])}, "forgetful")
        if name.startswith(_MIXTURE) and not os.path.exists(name):
            return Spec({}, mixture=_parse_members(name.removeprefix(_MIXTURE)))
        if name.partition("@")[0] == "chat":
            _warn_if_shadowed(name)
            return Spec(_parse_chat(name.partition("@")[2]), factory=_CHAT)
        if _FIRST_ARGUMENT.search(name) and not os.path.exists(user_path(name)):
            name, listed = _FIRST_ARGUMENT.split(name, maxsplit=1)
            arguments = _parse_arguments(listed)
        if name in BUILT_IN:
            _warn_if_shadowed(name)
            name = ALIASES.get(name, name)
            return Spec(arguments, name, policy=CHAMPIONS.get(name))
        if names_a_factory(name):
            return Spec(arguments, factory=name)
    if not name:  # as from a shell variable that is not set; it would mean the current folder
        raise ValueError(_unknown(name))
    path = user_path(name)
    if os.path.isdir(path):
        path /= _POLICY_IN_RUN
    if os.path.exists(path) or path.suffix == ".safetensors":
        return Spec(arguments, policy=path)
    raise ValueError(_unknown(name))


def _parse_arguments(listed: str) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for argument in _NEXT_ARGUMENT.split(listed):
        key, text = map(str.strip, argument.split("=", 1))
        if key in arguments:
            raise ValueError(f"the argument {key!r} is given twice")
        try:
            arguments[key] = _CONSTANTS[text] if text in _CONSTANTS else json.loads(text)
        except (ValueError, RecursionError):
            arguments[key] = text
    return arguments


def _parse_chat(listed: str) -> dict[str, Any]:
    """A spec is stored and printed. So one that may hold a key is refused here, unquoted."""
    given = dict(one.partition("=")[::2] for one in _NEXT_ARGUMENT.split(listed) if one)
    given = {key.strip(): text.strip() for key, text in given.items()}
    if (
        given.keys() - set(_CHAT_ARGUMENTS)
        or any("=" in text or not text for text in given.values())
        or re.search("[@?]", given.get("base_url", ""))
        or not re.fullmatch("[A-Z_][A-Z0-9_]*", given.get("key_variable", "A"))
    ):
        raise ValueError(
            f"chat takes {', '.join(_CHAT_ARGUMENTS)}, as in chat@model=NAME,base_url=URL. "
            "A spec is stored and printed, so it may hold no key, password or query: put the key "
            "in the environment variable OPENAI_API_KEY, or name another with key_variable"
        )
    model = {"model": given["model"]} if "model" in given else {}  # it may look like a number
    return _parse_arguments(listed) | model if listed else {}


def _parse_members(listed: str) -> dict[str, float]:
    """The errors do not quote the list, in which a member may hold a secret."""
    members: dict[str, float] = {}
    while listed or not members:
        found = _MEMBER.match(listed)
        if not found or ("@" in (found[2] or "") and not _RATE.fullmatch(found[2])):
            raise ValueError(
                "a mixture lists its members with their weights, as in mixture@bayes=3,forgetful=1."
                " A member that holds an @, an = or a comma goes in brackets, as in "
                "mixture@[champion@temperature=1]=3,bayes=1"
            )
        member, listed = found[1] or found[2], listed[found.end() :]
        parse_spec(member)
        members[member] = members.get(member, 0.0) + float(found[3])
    return members


def mixture_spec(members: Sequence[tuple[str, float]]) -> str:
    """The spec of a mixture, from each member's spec and weight."""
    return _MIXTURE + ",".join(
        f"[{spec}]={weight:.12g}" if re.search("[@=,]", spec) else f"{spec}={weight:.12g}"
        for spec, weight in members
    )


def _warn_if_shadowed(name: str) -> None:
    if os.path.isfile(os.path.join(name, _POLICY_IN_RUN)):
        warnings.warn(
            f"{name!r} is the built-in agent. For the run in that folder, write ./{name}",
            stacklevel=4,
        )


def make_agent(spec: AgentSpec, seed: int | None = None, **arguments: Any) -> Agent:
    """Make the agent that a spec names.

    Args:
        spec: The name of a built-in agent, such as `"bayes"` or `"champion"`; the path of a policy
            file or of a training run's folder; or `"module:factory"`, which imports that module
            and calls that function or class. Arguments may follow an `@`, as in
            `"mine:Bot@depth=3,careful=true"`. `"mixture@bayes=3,forgetful=1"` is a `Mixture`,
            and `"chat@model=NAME,base_url=URL"` is a language model behind a server.
        seed: The seed of the agent's random draws. A factory gets it if it has that parameter.
        **arguments: The arguments of this agent, in place of those after the `@`. A policy takes
            `temperature` and `any_table`, `forgetful` takes `rate`, and a factory takes its own.

    Returns:
        The agent.

    Raises:
        ValueError: If the spec names no agent, its file cannot be loaded, its factory fails, or
            the agent does not take one of the arguments.
    """
    parsed = parse_spec(spec)
    arguments = {"seed": seed} | parsed.arguments | arguments
    if parsed.factory == _CHAT:
        chat = import_factory(_CHAT)
        del arguments["seed"]  # the server draws the replies
        _check_arguments("chat", chat, arguments)
        return chat(**arguments)  # type: ignore[no-any-return]
    if parsed.factory is not None:
        return _call_factory(parsed.factory, arguments, "seed" in parsed.arguments)
    if parsed.mixture is not None:
        from trio_env.mixture import Mixture

        _check_arguments(spec, Mixture, arguments)
        return Mixture(parsed.mixture, **arguments)  # type: ignore[arg-type]
    if parsed.policy is not None:
        from trio_env.policies.agent import open_policy

        _check_arguments(spec, open_policy, arguments)
        agent = open_policy(parsed.policy, **arguments)
        if parsed.built_in and arguments.keys() == {"seed"}:
            agent.name = parsed.built_in
        return agent
    bot = BOTS[str(parsed.built_in)]
    _check_arguments(spec, bot, arguments)
    return bot(**arguments)


def name_of(player: Any) -> str:
    if isinstance(player, str | os.PathLike):
        return os.fspath(player)
    return str(getattr(player, "name", getattr(player, "__name__", type(player).__name__)))


def is_factory(player: object) -> bool:
    # A network is callable too.
    return callable(player) and not is_agent(player) and not hasattr(player, "forward")


def instantiate(player: Any, seed: int) -> Agent:
    """A new agent from a spec, a class or a function. An agent is returned as it is."""
    if is_agent(player):
        return player  # type: ignore[no-any-return]
    if not is_factory(player):
        return make_agent(player, seed)
    try:
        return call_factory(player, seed)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(
            f"cannot make agent {name_of(player)!r}, which has no act(view), by calling it: {cause}"
        ) from error


def default_agent(settings: Settings) -> str:
    """The strongest built-in agent that can play this table."""
    return "champion" if settings.is_standard else "bayes"


def one_for_each(agents: Sequence[Given], count: int, places: str) -> list[Given]:
    """A line-up of `count`, from one agent for all the `places` or one for each."""
    if len(agents) not in (1, count):
        raise ValueError(
            f"give one agent, or one for each of the {count} {places}, not {len(agents)}"
        )
    return list(agents) * (count // len(agents))


def is_agent(thing: object) -> bool:
    """A class of agents has `act` too, but is not one."""
    return isinstance(thing, Agent) and not isinstance(thing, type)


def _check_arguments(spec: AgentSpec, maker: Callable[..., Any], given: dict[str, Any]) -> None:
    parameters = inspect.signature(maker).parameters.values()
    known = [one.name for one in parameters if one.default is not one.empty]
    if unknown := sorted(given.keys() - set(known)):
        raise ValueError(
            f"agent {os.fspath(spec)!r} has no argument {unknown[0]!r}: it takes {', '.join(known)}"
        )


def _unknown(name: str) -> str:
    close = difflib.get_close_matches(name.lower(), BUILT_IN, n=1)
    return (
        f"unknown agent {name!r}{f' (did you mean {close[0]!r}?)' if close else ''}: use one "
        f"of {', '.join(BUILT_IN)}, forgetful@RATE, the path of a saved policy, module:factory, "
        "chat@model=NAME,base_url=URL or mixture@NAME=WEIGHT,NAME=WEIGHT. "
        "Arguments follow as in NAME@key=value,key=value"
    )


def _not_an_agent(thing: object) -> str:
    return (
        f"unknown agent: a {type(thing).__name__} is neither a spec nor an object with act(view). "
        + _OWN_NETWORKS
    )


def call_factory(factory: Callable[..., Any], seed: int | None, **arguments: Any) -> Agent:
    """The agent that a function or a class makes. It gets `seed` if it has that parameter."""
    takes_seed = "seed" in inspect.signature(factory).parameters
    agent = factory(**arguments, seed=seed) if takes_seed else factory(**arguments)
    if not is_agent(agent):
        raise ValueError(
            f"it returned a {type(agent).__name__}, which has no act(view). {_OWN_NETWORKS}"
        )
    return agent  # type: ignore[no-any-return]


def _call_factory(name: str, arguments: dict[str, Any], names_seed: bool) -> Agent:
    try:
        factory = import_factory(name)
        if names_seed:
            inspect.signature(factory).bind_partial(seed=None)
        return call_factory(factory, **arguments)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot make agent {name!r}: {type(error).__name__}: {error}") from error
