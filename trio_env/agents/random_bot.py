"""`random`: any legal action, with equal chances."""

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct
from trio_env.agents.base import BatchAgent
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.rules import is_legal
from trio_env.engine.streams import Key, uniform
from trio_env.observation.views import Views, check_views


@compiled
def random_action(public: Struct, hand: Array, key: Key) -> int:
    tries = 0
    while True:
        action = int(uniform(key, tries) * NUM_ACTIONS)
        if is_legal(public, hand, action):
            return action
        tries += 1


@kernel(allocates=True)
def _choose(views: Array, row_keys: Array, actions: Array) -> None:
    for index in range(len(views)):
        view = views[index]
        actions[index] = random_action(view.public, view.hand, row_keys[index].move_key)


class RandomBot(BatchAgent):
    def act_batch(self, views: Views) -> Array:
        actions = np.empty(len(check_views(views)), np.int64)
        _choose(views._records, views._row_keys, actions)
        return actions
