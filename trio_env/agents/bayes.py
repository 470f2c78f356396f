"""`bayes`: the move with the best appraisal under the belief."""

import numpy as np

from trio_env.agents.appraisal import APPRAISAL, appraise
from trio_env.agents.base import BatchAgent
from trio_env.agents.views import Views
from trio_env.compiling import kernel
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.rules import is_legal
from trio_env.engine.streams import uniform
from trio_env.engine.structs import Array

_TIE = 1e-13  # values closer than this are equal, and chance decides


@kernel
def _choose(views: Array, tickets: Array, appraisals: Array, actions: Array) -> None:
    for index in range(len(views)):
        view, best_value = views[index], -np.inf
        appraise(appraisals[0], view)
        for action in range(NUM_ACTIONS):
            if is_legal(view.public, view.hand, action):
                value = appraisals[0].values.action[action]
                value += _TIE * uniform(tickets[index].move_luck, action)
                if value > best_value:
                    actions[index], best_value = action, value


class BayesBot(BatchAgent):
    reads_history = False

    def act_batch(self, views: Views) -> Array:
        actions = np.empty(len(views), np.int64)
        _choose(views._records, views._tickets, np.empty(1, APPRAISAL), actions)
        return actions
