"""A trained network as an agent."""

from pathlib import Path

from trio_env._native.structs import Array
from trio_env._util.checks import check_choice
from trio_env.agents.recurrent import RecurrentAgent
from trio_env.engine.settings import TABLES, Settings
from trio_env.knowledge.models import ANY_TABLE
from trio_env.knowledge.reading.reader import Reader
from trio_env.observation.inputs import InputSet
from trio_env.observation.views import Views
from trio_env.policies.file import Policy, load_policy
from trio_env.policies.networks import Network


class NetworkPlayer(RecurrentAgent):
    """Plays a network on a set of inputs."""

    _network: Network
    _inputs: InputSet

    def check_table(self, settings: Settings) -> None:
        self._inputs.check_table(settings)

    def blank_memory(self) -> Array | None:
        blank = self._network.blank_memory(1)
        return None if blank is None else blank[0]

    def step(self, views: Views, memory: Array | None) -> tuple[Array, Array | None]:
        masks = views.action_mask if self._network.reads_masks else None
        return self._network.step(self._inputs.encode(views), masks, memory)


class PolicyAgent(NetworkPlayer):
    """A saved policy."""

    def __init__(
        self, policy: Policy, seed: int | None = None, name: str = "policy", any_table: bool = False
    ) -> None:
        super().__init__(seed, policy.description.temperature)
        self.name, self._any_table = name, any_table
        self.set_policy(policy)

    def set_policy(self, policy: Policy) -> None:
        self._network, self._inputs = policy.network(), policy.inputs
        if self._any_table and self._inputs.reads_choices:
            self._inputs = self._inputs.with_reader(Reader(self._inputs.reader.weights, ANY_TABLE))
        self.policy, self.temperature = policy, policy.description.temperature

    def check_table(self, settings: Settings) -> None:
        if self._any_table:
            return
        if settings.name not in (tables := self.policy.description.tables):
            known = "the 16 standard tables" if {*tables} == {*TABLES} else ", ".join(tables)
            raise ValueError(
                f"{self.name} was trained for {known}, not for {settings.name}. "
                "To try it there anyway, add @any_table=true to its name"
            )
        super().check_table(settings)


def open_policy(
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
