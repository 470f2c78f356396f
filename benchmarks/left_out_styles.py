"""Players that the shipped reader was not fitted on, for `reading_quality.py`."""

import numpy as np

from trio_env import ACTION_NAMES, BatchAgent, Views, observation_layout
from trio_env.agents.bayes import BayesBot
from trio_env.agents.memory import MemoryBot


class OwnCardsFirst(BayesBot):
    """Opens two turns in three with one of its own cards, and offers its highest."""

    name = "own cards first"

    def act_batch(self, views: Views) -> np.ndarray:
        actions, mask, draws = super().act_batch(views), views.action_mask, views.random(3)
        is_first = views._records["public"]["num_face_up"] == 0
        actions = np.where(
            is_first & mask[:, 0] & (draws[:, 1] < 2 / 3), draws[:, 2] < 0.5, actions
        )
        offers = mask[:, ACTION_NAMES.index("offer_1") : -1]
        return np.where(offers.any(1), len(ACTION_NAMES) - 2 - offers[:, ::-1].argmax(1), actions)


class Methodical(BatchAgent):
    """Takes a sure trio. Otherwise it turns the first card that it does not know, middle first."""

    name = "methodical"

    def act_batch(self, views: Views) -> np.ndarray:
        odds = observation_layout("odds").split(views.observe("odds"))
        ranks = np.zeros(views.action_mask.shape)
        order = np.roll(np.linspace(1, 0.5, 22), 12)
        is_new = (odds["certainty"] > 0) & (odds["certainty"] < 0.999)
        ranks[:, :22] = 4 * (odds["trio_root"] > 0.999) + is_new * (1 + order)
        ranks[:, :22] += 0.5 * odds["trio_share"] * ~is_new
        ranks += 0.01 * (1 + views.random(len(ACTION_NAMES)))
        return (ranks * views.action_mask).argmax(1)


class BestChance(BatchAgent):
    """Goes for the best chance of a trio in this turn, and offers a number of which it has most."""

    name = "best chance"

    def act_batch(self, views: Views) -> np.ndarray:
        odds = observation_layout("odds").split(views.observe("odds"))
        ranks = 1 + 0.01 * views.random(len(ACTION_NAMES))
        ranks[:, :22] += odds["trio_share"] - odds["stale"] * (odds["certainty"] > 0.999)
        ranks[:, 22:-1] += odds["offer_held"]
        return (ranks * views.action_mask).argmax(1)


class NeighbourFirst(MemoryBot):
    """Opens half of its turns at an end of the next seat's hand, and never swaps."""

    name = "neighbour first"

    def act_batch(self, views: Views) -> np.ndarray:
        actions, mask, draws = super().act_batch(views), views.action_mask, views.random(3)
        opens = (views._records["public"]["num_face_up"] == 0) & mask[:, 2] & (draws[:, 1] < 0.5)
        actions = np.where(opens, 2 + (draws[:, 2] < 0.5), actions)
        return np.where(mask[:, -1], len(ACTION_NAMES) - 1, actions)


class Moody(BayesBot):
    """Plays six moves as `bayes`, then six as `memory`, and so on."""

    name = "moody"

    def act_batch(self, views: Views) -> np.ndarray:
        is_calm = views.moves_made // 6 % 2 == 0
        return np.where(is_calm, super().act_batch(views), MemoryBot().act_batch(views))


STYLES = (OwnCardsFirst, Methodical, BestChance, NeighbourFirst, Moody)
