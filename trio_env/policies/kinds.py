"""The one table of network kinds. Each has a torch class in `trio_training.networks`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from trio_env._util.checks import check_choice
from trio_env._util.factories import names_a_factory
from trio_env.observation.inputs import INPUTS, InputSet
from trio_env.policies.networks import (
    MemorylessScorer,
    Mlp,
    Network,
    RememberingScorer,
    Scorer,
    Weights,
)
from trio_env.policies.torch_network import UserNetwork


class Kind(NamedTuple):
    forward: Callable[[Weights, InputSet], Network]
    reads: Mapping[str, str]  # each `observation` that it accepts -> the inputs that it then reads
    widest_bias: str | None = None  # the weight whose length is the `width` it was trained with


_ANY_INPUTS = {name: name for name in INPUTS}
KINDS = {
    "scorer": Kind(Scorer, {"belief": "scorer-v1", "scorer-v2": "scorer-v2"}, "context.bias"),
    "mlp": Kind(Mlp, _ANY_INPUTS, "first.bias"),
    "recurrent": Kind(RememberingScorer, {"table": "sightings-v1"}, "context.bias"),
    "memoryless": Kind(MemorylessScorer, {"table": "sightings-v1"}, "context.bias"),
}


def kind_of(network: str) -> Kind:
    """A kind from the table, or a user's `module:factory`, which `forward` then imports."""
    if names_a_factory(network):
        return Kind(partial(UserNetwork, network), _ANY_INPUTS)
    check_choice("the network", network, [*KINDS, "module:factory"])
    return KINDS[network]


def inputs_of(network: str, observation: str) -> InputSet:
    reads = kind_of(network).reads
    check_choice(f"observation for the network {network!r}", observation, reads)
    return INPUTS[reads[observation]]
