"""`init`: the saved policy from which a run starts."""

import warnings
from typing import Any

import numpy as np

from trio_env._util.factories import names_a_factory
from trio_env.observation import scorer_v2
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.file import Policy, read_description
from trio_env.policies.kinds import KINDS, kind_of
from trio_env.registry import make_agent, parse_spec
from trio_training.config import Config, NetworkConfig


def load_init(spec: str, kind: object = None) -> Policy:
    """A config's `kind` that is a user's network names it for `spec` as well."""
    try:
        parsed = parse_spec(spec)
        if parsed.policy is None:
            raise ValueError("it has no weights: give a saved policy, a run folder or a champion")
        arguments = {}
        stored = read_description(parsed.policy).network
        if stored not in KINDS and "network" not in parsed.arguments:
            if not names_a_factory(str(kind)):
                factory = stored if names_a_factory(stored) else "MODULE:FACTORY"
                raise ValueError(
                    "training goes on in the torch module, which a policy file never imports. If "
                    f"you trust that module, name it too: {spec}@network={factory}"
                )
            arguments["network"] = kind
        agent = make_agent(spec, 0, **arguments)
    except ValueError as error:
        raise ValueError(f"init = {spec!r}: {error}") from error
    assert isinstance(agent, PolicyAgent)
    description = agent.policy.description.model_copy(update={"temperature": agent.temperature})
    return agent.policy._replace(description=description)


def network_settings(policy: Policy) -> dict[str, Any]:
    """The `[network]` settings that a policy shows."""
    about = policy.description
    settings = dict(
        kind=about.network, observation=about.observation, temperature=about.temperature
    )
    if bias := kind_of(about.network).widest_bias:
        settings["width"] = len(policy.weights[bias])
    return settings


def _on_the_read_belief(policy: Policy) -> Policy:
    """A scorer gets zeros for the features that `scorer-v2` adds. Other networks stay the same."""
    if policy.description.network != "scorer":
        return policy
    first = policy.weights["number_first.weight"]
    names = dict(observation="scorer-v2", inputs="scorer-v2")
    widened = np.pad(first, ((0, 0), (0, scorer_v2.SHAPE.number_features - first.shape[1])))
    return Policy(
        policy.description.model_copy(update=names),
        policy.weights | {"number_first.weight": widened},
    )


def fitting_init(spec: str, network: NetworkConfig) -> Policy:
    """The policy, or a ValueError that names the settings in which it differs from `network`."""
    policy = load_init(spec, network.kind)
    if (policy.description.inputs, network.observation) == ("scorer-v1", "scorer-v2"):
        policy = _on_the_read_belief(policy)
    for key, value in network_settings(policy).items():
        if key != "temperature" and (wanted := getattr(network, key)) != value:
            raise ValueError(
                f"init = {spec!r} does not fit the network: its {key} is {value!r}, and "
                f"network.{key} is {wanted!r}. Leave that setting out, or make it the same"
            )
    return policy


def can_start_from_init(config: Config) -> bool:
    """For an `init` that the user did not ask for. If it does not fit, a warning says so."""
    try:
        fitting_init(str(config.init), config.network)
    except ValueError as error:
        warnings.warn(f"{error}. As it is, the run starts from nothing", stacklevel=1)
        return False
    return True
