"""Players that the shipped readers were not fitted on, for `reading_quality.py`."""

import numpy as np

from trio_env import ACTION_NAMES, BatchAgent, Views, make_agent, observation_layout
from trio_env.agents.bayes import BayesBot
from trio_env.agents.memory import MemoryBot

FIRST_OFFER = ACTION_NAMES.index("offer_1")


class OwnCardsFirst(BayesBot):
    """Opens two turns in three with one of its own cards, and offers its highest."""

    name = "own cards first"

    def act_batch(self, views: Views) -> np.ndarray:
        actions, mask, draws = super().act_batch(views), views.action_mask, views.random(3)
        is_first = views._records["public"]["num_face_up"] == 0
        actions = np.where(
            is_first & mask[:, 0] & (draws[:, 1] < 2 / 3), draws[:, 2] < 0.5, actions
        )
        offers = mask[:, FIRST_OFFER:-1]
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


# The three styles below were written after reading-v2 was fitted.


def offering(views: Views, actions: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """`actions`, but in a swap the held number with the most `worth`."""
    offers = views.action_mask[:, FIRST_OFFER:-1]
    best = FIRST_OFFER + np.where(offers, worth, -np.inf).argmax(1)
    return np.where(offers.any(1), best, actions)


class Bluffer(BatchAgent):
    """`champion-v2`, but half its openings ask the opposite end. It offers its second lowest."""

    name = "bluffer"

    def __init__(self) -> None:
        self._champion = make_agent("champion-v2")

    def act_batch(self, views: Views) -> np.ndarray:
        actions = self._champion.act_batch(views)
        is_first = views._records["public"]["num_face_up"] == 0
        bluffs = is_first & (actions >= 2) & (actions < 12) & (views.random(2)[:, 1] < 0.5)
        rank = views.action_mask[:, FIRST_OFFER:-1].cumsum(1)
        return offering(views, actions ^ bluffs, -abs(rank - 2))


class Echo(BayesBot):
    """Often opens in the middle, and offers the number nearest to the one that it last got."""

    name = "echo"

    def act_batch(self, views: Views) -> np.ndarray:
        actions, records = super().act_batch(views), views._records
        places = views.action_mask[:, 12:22] * (1 + views.random(11)[:, 1:])
        is_first = records["public"]["num_face_up"] == 0
        opens = is_first & places.any(1) & (views.moves_made % 2 == 0)
        actions = np.where(opens, 12 + places.argmax(1), actions)
        own = records["partnership"]
        got = own["swaps"]["received"][np.arange(len(views)), np.maximum(own["num_swaps"] - 1, 0)]
        return offering(views, actions, -abs(np.arange(1, 13) - np.where(got, got, 4)[:, None]))


class HighRoller(MemoryBot):
    """Opens at the high end of some hand unless a trio is sure, and offers its highest odd card."""

    name = "high roller"

    def act_batch(self, views: Views) -> np.ndarray:
        actions = super().act_batch(views)
        odds = observation_layout("odds").split(views.observe("odds"))
        is_new = (odds["certainty"] > 0) & (odds["certainty"] < 0.999)
        ends = (is_new * (1 + views.random(23)[:, 1:]))[:, 1:12:2]
        opens = (odds["face_up_count"][:, 0] == 0) & (odds["trio_root"].max(1) < 0.999)
        actions = np.where(opens & ends.any(1), 1 + 2 * ends.argmax(1), actions)
        numbers = np.arange(1, 13)
        return offering(views, actions, numbers + 12 * (numbers % 2))


STYLES = (OwnCardsFirst, Methodical, BestChance, NeighbourFirst, Moody, Bluffer, Echo, HighRoller)
