"""Saves a user's network with its graph, and holds the user's code to that graph."""

import torch

from trio_env._native.structs import Array
from trio_env.policies.file import Policy
from trio_env.policies.kinds import KINDS
from trio_env.policies.networks import Network
from trio_env.policies.torch_network import TorchNetwork, UserNetwork, outputs_of
from trio_env.toolkits import comparison
from trio_training.learner import Learner
from trio_training.process import keeping_random_state

_HIDDEN_STATE = (
    "the network's moves depend on something that its state_dict lacks, such as a random tensor or "
    "a running mean in a plain attribute. Register that as a buffer"
)


def _positions(policy: Policy) -> comparison.Positions:
    return comparison.real_positions(policy.inputs, policy.description.tables)


def _module_of(policy: Policy) -> UserNetwork:
    return UserNetwork(policy.description.network, policy.weights, policy.inputs)


def _gives(expected: Array, network: Network, policy: Policy) -> bool:
    found = comparison.answers(network, _positions(policy))
    return comparison.gap(expected, found) <= comparison.TOLERANCE


def answers_of(learner: Learner) -> Array | None:
    """What a user's network now makes of some fixed positions. None for a network of ours."""
    if learner.config.network.kind in KINDS:
        return None
    positions = comparison.real_positions(learner.inputs, tuple(learner.config.tables))
    with keeping_random_state():
        return comparison.answers(TorchNetwork(learner.actor.saved()), positions)


def gives_answers(policy: Policy, expected: Array) -> bool:
    """Whether the user's module does, with the policy's weights."""
    return _gives(expected, _module_of(policy), policy)


def check_same_code(policy: Policy, expected: Array | None = None) -> None:
    """Raise a ValueError unless the user's module gives those answers, by default the graph's."""
    if expected is None:
        expected = comparison.answers(policy.network(), _positions(policy))
    if not gives_answers(policy, expected):
        raise ValueError(
            f"with the stored weights, {policy.description.network} no longer makes the moves that "
            "it made in training, so its code has changed. Put the old code back"
        )


def check_gives_logits(policy: Policy) -> None:
    """Read as logits, probabilities would leave every move about as likely as any other."""
    if policy.description.network in KINDS:
        return
    with keeping_random_state():
        if comparison.gives_probabilities(_module_of(policy), _positions(policy)):
            raise ValueError(
                f"the network {policy.description.network!r} gives probabilities, and training "
                "needs logits. Remove its last softmax, or make that a log_softmax"
            )


class Exporter:
    """Exporting can take seconds, so it keeps a graph for as long as that stays right."""

    def __init__(self) -> None:
        self._graph: bytes | None = None

    def finished(self, policy: Policy, expected: Array | None) -> Policy:
        """The policy as it is saved. `expected` are the learner's answers with these weights."""
        if expected is None:
            return policy
        from trio_env.toolkits.export import with_graph  # onnx is slow to import

        with keeping_random_state():
            network = _module_of(policy)
            if not _gives(expected, network, policy):
                raise ValueError(_HIDDEN_STATE)
            policy = policy._replace(graph=self._graph)
            policy = with_graph(policy, network.module, _positions(policy), expected)
        self._graph = policy.graph
        return policy

    def try_out(self, policy: Policy) -> None:
        """Raise a ValueError now, if the network could not be saved once it has trained."""
        if policy.description.network in KINDS:
            return
        from trio_env.toolkits.export import weights_of

        network, positions = _module_of(policy), _positions(policy)
        with keeping_random_state(), torch.no_grad():
            for parameter in network.module.parameters():
                if parameter.requires_grad and not parameter.any():  # zeros would hide a fault
                    parameter.normal_(std=0.1)
            rows = positions.rows[0]
            tensors = map(network.as_tensor, (rows, None, network.blank_memory(len(rows))))
            outputs_of(network.module.train(), *tensors)
            expected = comparison.check_rows_apart(network, positions)
            torch.rand(1)  # so that the next module draws other numbers than this one
            self.finished(policy._replace(weights=weights_of(network.module)), expected)
