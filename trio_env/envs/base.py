"""What all environments share: a table, what the learner reads, and the reward for a trio."""

from collections.abc import Sequence
from typing import Any, NoReturn

from trio_env._util.attributes import ReadOnlyError, fixed, refuse_assignment
from trio_env._util.checks import check_choice, check_real
from trio_env.engine.settings import Settings
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.games.rewards import MAX_TRIO_REWARD
from trio_env.observation.inputs import InputSet, Observation, input_set
from trio_env.observation.layout import LAYOUTS

NO_AGENTS = "you play every seat of this environment; trio_env:Trio-v0 seats agents"


def _refuse_agents(*_: object) -> NoReturn:
    raise ReadOnlyError(NO_AGENTS)


class BaseEnv:
    """The base of every environment. Its arguments can be read as attributes, but not assigned.

    Attributes:
        settings: The table, as a `Settings`. `table` is the same.
        tables: The names of the tables that it deals.
        inputs: The `InputSet` that makes its observations.
        layout: The names and places of the parts of an observation.
    """

    settings: Settings = fixed()
    tables: tuple[str, ...] = fixed()
    inputs: InputSet = fixed()
    layout: Any = fixed()
    num_players, mode, teams, max_turns = fixed(), fixed(), fixed(), fixed()
    table, observation, illegal_action = fixed(), fixed(), fixed()
    opponents: Any = property(fset=_refuse_agents)
    partner: Any = property(fset=_refuse_agents)

    def _set_up(
        self,
        settings: Settings,
        observation: Observation,
        trio_reward: float,
        illegal_action: str = "raise",
        tables: Sequence[Settings] = (),
    ) -> None:
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        self.settings = self.table = settings
        self.inputs = input_set(observation)
        self.tables = tuple(table.name for table in tables or [settings])
        for table in tables or [settings]:
            self.inputs.check_table(table)
        self.layout = LAYOUTS.get(self.inputs.name, self.inputs)
        self.num_players, self.mode = settings.num_players, settings.mode
        self.teams, self.max_turns = settings.teams, settings.max_turns
        self.observation, self.illegal_action = observation, illegal_action
        BaseEnv.set_trio_reward(self, trio_reward)

    @property
    def trio_reward(self) -> float:
        """What a trio pays to its taker's side. `set_trio_reward` changes it."""
        return self._trio_reward

    @trio_reward.setter
    def trio_reward(self, _: float) -> None:
        refuse_assignment("trio_reward")

    def set_trio_reward(self, trio_reward: float) -> None:
        """Change the reward for the trios that are taken from now on, also in games under way.

        Args:
            trio_reward: A number from 0 to 1,000.

        Raises:
            ValueError: If it is not such a number.
        """
        self._trio_reward = check_real("trio_reward", trio_reward, 0, MAX_TRIO_REWARD)
