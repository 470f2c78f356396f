"""`bayes`: the move with the highest action value under the belief."""

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.agents.base import BatchAgent
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.rules import is_legal
from trio_env.engine.streams import uniform
from trio_env.knowledge.action_values import action_values_of
from trio_env.observation.views import Views, check_views

_TIE = 1e-13  # values closer than this are equal, and chance decides


@kernel
def _choose(views: Array, row_keys: Array, rows: Array, values: Array, actions: Array) -> None:
    for index, row in enumerate(rows):
        view, best_value = views[row], -np.inf
        for action in range(NUM_ACTIONS):
            if is_legal(view.public, view.hand, action):
                value = values[index].action[action]
                value += _TIE * uniform(row_keys[row].move_key, action)
                if value > best_value:
                    actions[row], best_value = action, value


class BayesBot(BatchAgent):
    def act_batch(self, views: Views) -> Array:
        actions = np.empty(len(check_views(views)), np.int64)
        for rows, _, values in action_values_of(views._records):
            _choose(views._records, views._row_keys, rows, values, actions)
        return actions
