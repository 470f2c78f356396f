"""A trained network as an agent."""

import numpy as np

from trio_env.agents.base import BatchAgent
from trio_env.agents.networks import MEMORY_SHAPE, Network, network_inputs
from trio_env.agents.policy_file import Policy
from trio_env.engine.settings import Settings
from trio_env.engine.streams import uniform
from trio_env.engine.structs import Array
from trio_env.knowledge.view import View
from trio_env.observation.encoders import masks_of

_COLDEST = 1e-9


class PolicyAgent(BatchAgent):
    """A recurrent policy must see each of a seat's views on move once, in order."""

    def __init__(self, policy: Policy, seed: int | None = None, name: str = "policy") -> None:
        super().__init__(seed)
        self.name = name
        self._memories = np.zeros((0, *MEMORY_SHAPE), np.float32)
        self.set_policy(policy)

    def set_policy(self, policy: Policy) -> None:
        self.policy = policy
        self._network = Network(policy.description.network, policy.weights)

    def check_table(self, settings: Settings) -> None:
        tables = self.policy.description.tables
        if settings.name not in tables:
            raise ValueError(
                f"{self.name} was trained for {', '.join(tables)}, not for {settings.name}"
            )

    def probabilities(self, view: View) -> Array:
        """The probability of each of the 35 actions. Like `act`, it advances the memory."""
        return self._probabilities(view._record, self._ticket_for(view))[0]

    def act_batch(self, views: Array, tickets: Array) -> Array:
        bounds = self._probabilities(views, tickets).cumsum(1)
        draws = uniform(tickets["move_luck"], 0) * bounds[:, -1]
        return np.asarray((bounds <= draws[:, None]).sum(1))

    def logits(self, views: Array, masks: Array, slots: Array) -> Array:
        description = self.policy.description
        inputs = network_inputs(description.network, description.observation, views, masks)
        if description.network != "recurrent":
            return self._network.logits(inputs, np.zeros((1, *MEMORY_SHAPE), np.float32))[0]
        if (missing := slots.max() + 1 - len(self._memories)) > 0:
            self._memories = np.pad(self._memories, [(0, missing), (0, 0), (0, 0), (0, 0)])
        moves_made = views["public"]["moves_made"][np.arange(len(views)), views["seat"]]
        self._memories[slots[moves_made == 0]] = 0
        logits, self._memories[slots] = self._network.logits(inputs, self._memories[slots])
        return logits

    def _probabilities(self, views: Array, tickets: Array) -> Array:
        masks = masks_of(views)
        logits = np.nan_to_num(self.logits(views, masks, tickets["slot"])).astype(np.float64)
        logits[masks == 0] = -np.inf
        temperature = max(self.policy.description.temperature, _COLDEST)
        weights = np.exp((logits - logits.max(1, keepdims=True)) / temperature)
        return np.asarray(weights / weights.sum(1, keepdims=True))
