"""Write an agent by hand, and score it on the benchmark suite.

Options go to `trio score`: python examples/scripted_agent.py --suite full-v1
"""

import sys

import numpy as np

from trio_env import ACTION_NAMES, View, belief
from trio_env.cli.main import main as trio


class LikeliestMatch:
    """Opens with the number that is easiest to reach, and then takes the likeliest match."""

    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed)

    def act(self, view: View) -> int:
        if view.phase == "swap":
            return ACTION_NAMES.index("decline")
        legal = view.legal_actions
        shows = belief(view, exact=False).reveals[legal]  # [action, number - 1]
        # It leans to unseen cards: a bot that learns nothing new repeats one failed turn.
        is_unseen = shows.max(axis=1) < 0.999
        if view.face_up:
            worth = shows[:, view.face_up[0].number - 1]
        else:
            is_sure = shows[~is_unseen].sum(axis=0) > 2.5
            worth = shows @ np.where(is_sure, 100, shows.sum(axis=0)) + 3 * is_unseen
        luck = self.rng.random(len(legal))
        return legal[np.argmax(worth + 0.01 * is_unseen + 0.001 * luck)]


if __name__ == "__main__":
    # A class is a factory too. It is given a seed because it has that parameter.
    trio(["score", "scripted_agent:LikeliestMatch", *sys.argv[1:]])
