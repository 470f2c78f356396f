"""What all environments share: a table, what the learner reads, and the reward for a trio."""

from typing import Any

from trio_env._util.attributes import fixed, unread
from trio_env._util.checks import check_real
from trio_env.engine.settings import Settings
from trio_env.observation.inputs import Observation, input_set
from trio_env.observation.layout import LAYOUTS

MAX_TRIO_REWARD = 1000


class BaseEnv:
    settings: Settings = fixed()
    layout: Any = fixed()
    num_players, mode, teams, observation = unread(), unread(), unread(), unread()
    max_turns, illegal_action, opponents, partner = unread(), unread(), unread(), unread()

    def _set_up(self, settings: Settings, observation: Observation, trio_reward: float) -> None:
        self._inputs = input_set(observation)
        self.settings, self.layout = settings, LAYOUTS.get(self._inputs.name, self._inputs)
        self.trio_reward = trio_reward

    @property
    def trio_reward(self) -> float:
        """What a trio pays its taker's side. It may be changed at any time."""
        return self._trio_reward

    @trio_reward.setter
    def trio_reward(self, value: float) -> None:
        self._trio_reward = check_real("trio_reward", value, 0, MAX_TRIO_REWARD)
