"""The setting `init`, which names the saved policy that a run starts from."""

import warnings
from typing import Any

import numpy as np

from trio_env import make_agent
from trio_env._util.factories import names_a_factory
from trio_env.observation import scorer_v2
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.file import Policy, read_description
from trio_env.policies.kinds import KINDS, kind_of
from trio_env.registry import parse_spec
from trio_training.config import Config, NetworkConfig


def load_init(spec: str, kind: object = None) -> Policy:
    """Load the policy that `spec` names.

    A policy with a user's network needs that network's `module:factory`. It can be given in the
    spec, as `@network=`, or as `kind`, which is the config's `network.kind`.
    """
    try:
        parsed = parse_spec(spec)
        if parsed.policy is None:
            raise ValueError(
                "it has no weights. Give a saved policy, a run folder or a champion, or let the "
                "network learn this agent's moves with the setting imitate"
            )
        arguments = {}
        stored = read_description(parsed.policy).network
        if stored not in KINDS and "network" not in parsed.arguments:
            if not names_a_factory(str(kind)):
                factory = stored if names_a_factory(stored) else "MODULE:FACTORY"
                raise ValueError(
                    "training needs this policy's torch module, and a policy file never imports "
                    f"code. If you trust the module, name it too: {spec}@network={factory}"
                )
            arguments["network"] = kind
        agent = make_agent(spec, 0, **arguments)
    except ValueError as error:
        raise ValueError(f"init = {spec!r}: {error}") from error
    assert isinstance(agent, PolicyAgent)
    description = agent.policy.description.model_copy(update={"temperature": agent.temperature})
    return agent.policy._replace(description=description)


def network_settings(policy: Policy) -> dict[str, Any]:
    """The `[network]` settings that describe this policy."""
    about = policy.description
    settings = dict(
        kind=about.network, observation=about.observation, temperature=about.temperature
    )
    if bias := kind_of(about.network).widest_bias:
        settings["width"] = len(policy.weights[bias])
    return settings


def _widened_to_scorer_v2(policy: Policy) -> Policy:
    """Give a scorer zero weights for the features that `scorer-v2` adds. Leave other networks."""
    if policy.description.network != "scorer":
        return policy
    first = policy.weights["number_first.weight"]
    names = dict(observation="scorer-v2", inputs="scorer-v2")
    widened = np.pad(first, ((0, 0), (0, scorer_v2.SHAPE.number_features - first.shape[1])))
    return Policy(
        policy.description.model_copy(update=names),
        policy.weights | {"number_first.weight": widened},
    )


def matching_init(spec: str, network: NetworkConfig) -> Policy:
    """Load the policy, and raise a ValueError that names the setting if `network` differs."""
    policy = load_init(spec, network.kind)
    if (policy.description.inputs, network.observation) == ("scorer-v1", "scorer-v2"):
        policy = _widened_to_scorer_v2(policy)
    for key, value in network_settings(policy).items():
        if key != "temperature" and (wanted := getattr(network, key)) != value:
            raise ValueError(
                f"init = {spec!r} does not fit the network: its {key} is {value!r}, and "
                f"network.{key} is {wanted!r}. Leave that setting out, or make it the same"
            )
    return policy


def can_start_from_init(config: Config) -> bool:
    """Whether a bundled config's own `init` fits the network. If it does not, warn the user."""
    try:
        matching_init(str(config.init), config.network)
    except ValueError as error:
        warnings.warn(f"{error}. This run starts from random weights", stacklevel=1)
        return False
    return True
