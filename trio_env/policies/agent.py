"""A trained network as an agent."""

from pathlib import Path

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_choice
from trio_env.agents.softmax import SoftmaxAgent
from trio_env.engine.settings import Settings
from trio_env.observation.views import Views
from trio_env.policies.file import Policy, load_policy


class PolicyAgent(SoftmaxAgent):
    """A recurrent policy must see each of a seat's views on move once, in order."""

    def __init__(
        self, policy: Policy, seed: int | None = None, name: str = "policy", any_table: bool = False
    ) -> None:
        super().__init__(seed, policy.description.temperature)
        self.name, self._any_table = name, any_table
        self.set_policy(policy)

    def set_policy(self, policy: Policy) -> None:
        self._network, self._inputs = policy.network(), policy.inputs
        self.reads_history = self._inputs.reads_choices
        self.policy, self.temperature = policy, policy.description.temperature

    def check_table(self, settings: Settings) -> None:
        tables = self.policy.description.tables
        if settings.name not in tables and not self._any_table:
            raise ValueError(
                f"{self.name} was trained for {', '.join(tables)}, not for {settings.name}. "
                "To try it there anyway, add @any_table=true to its name"
            )

    def logits(self, views: Views) -> Array:
        inputs, network = self._inputs.encode(views), self._network
        if network.memory_shape is None:
            return np.nan_to_num(network.logits(inputs))
        memory = views.memory(self, np.zeros(network.memory_shape, np.float32))
        logits, memory = network.step(inputs, memory)
        views.remember(self, memory)
        return np.nan_to_num(logits)


def load_agent(
    path: Path,
    seed: int | None = None,
    temperature: float | None = None,
    any_table: bool = False,
    network: str | None = None,
) -> PolicyAgent:
    """The arguments after `path` are those that a saved policy's spec takes."""
    check_choice("any_table", any_table, (False, True))
    agent = PolicyAgent(load_policy(path, network), seed, str(path), any_table)
    if temperature is not None:
        agent.temperature = temperature
    return agent
