"""The players that the shipped reader meets. The odd ones teach it when to doubt its hints."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trio_env import INPUTS, BatchAgent, Settings, Views, make_agent, observation_layout
from trio_env._native.structs import Array
from trio_env.agents.softmax import SoftmaxAgent
from trio_env.engine.actions import DECLINE, NUM_ACTIONS
from trio_env.engine.state import FIRST_MIDDLE, NUM_SOURCES, TOP_NUMBER
from trio_env.observation.scorer_v1 import ACTION_FEATURES, GAME_FEATURES, NUMBER_FEATURES
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.file import load_policy
from trio_env.registry import CHAMPIONS, Player, name_of

Rng = np.random.Generator
_CHAMPIONS = ("champion-v1", "champion-v2")

# The mean and spread of an odd player's weights: for the first card, later ones, and offers.
_EITHER = dict(win_root=(1, 2), contested=(0, 3), certainty=(-0.5, 1.5), gives=(0, 2), gains=(0, 2))
_FIRST = _EITHER | dict(trio_share=(1, 2))
_LATER = _EITHER | dict(trio_share=(2, 1.5), trio_root=(2, 2))
_OFFER = dict(offer_held=(0, 3), offer_at_end=(0, 2), offer_lands=(0, 2), offer_reach=(1, 2))
# What may draw a scripted player to a number: how often it would be shown, and these features.
_TASTES = ("shown", "near_low", "near_high", "loose", "own_at_end", "wins", "root_chance")
# What a convention of swapping may go by, besides the number itself. The copies held count double.
_OFFER_PARTS = ("held", "held", "at_end", "lands", "reach", "uncovers")


class Noisy(BatchAgent):
    """A good player, some of whose moves are random."""

    name = "noisy"

    def __init__(self, rng: Rng) -> None:
        self._agent: Any = make_agent(str(rng.choice(["memory", "bayes", *_CHAMPIONS])))
        self._rate = rng.uniform(0.05, 0.5)

    def act_batch(self, views: Views) -> Array:
        draws = views.random(2 + NUM_ACTIONS)  # the agent itself uses the first
        any_move = (views.action_mask * (1 + draws[:, 2:])).argmax(1)
        return np.where(draws[:, 1] < self._rate, any_move, self._agent.act_batch(views))


def shaken_champion(rng: Rng) -> PolicyAgent:
    """With noise on its weights and another temperature, as a half-trained network might play."""
    policy = load_policy(CHAMPIONS[rng.choice(_CHAMPIONS)])
    noise = rng.uniform(0, 0.6)
    weights = {
        name: (value + noise * value.std() * rng.normal(size=value.shape)).astype(np.float32)
        for name, value in sorted(policy.weights.items())
    }
    agent = PolicyAgent(policy._replace(weights=weights), name="shaken champion")
    agent.temperature = rng.choice([0.1, 0.5, 1.0])
    return agent


class Odd(SoftmaxAgent):
    """Scores the `odds` level with weights and habits of its own, drawn at random."""

    name = "odd"

    def __init__(self, rng: Rng) -> None:
        super().__init__(None, rng.choice([0.02, 0.1, 0.4]))
        self._first, self._later, self._offer = (
            {part: rng.normal(*spread) for part, spread in parts.items()}
            for parts in (_FIRST, _LATER, _OFFER)
        )
        self._habits = rng.normal(size=(2, NUM_ACTIONS)) * rng.choice([0.05, 0.5])
        self._habits[:, :2] += rng.normal(0, 1.5, (2, 1))  # its own cards
        self._habits[:, FIRST_MIDDLE:NUM_SOURCES] = rng.normal(0, 1, (2, 1))
        self._habits[:, DECLINE] = rng.normal(-1, 3)

    def logits(self, views: Views) -> Array:
        parts = observation_layout("odds").split(views.observe("odds"))
        first, later, offers = (
            sum(weight * parts[part] for part, weight in weights.items())
            for weights in (self._first, self._later, self._offer)
        )
        is_later = parts["face_up_count"][:, :1] > 0
        logits = self._habits[is_later[:, 0].astype(int)]
        logits[:, :NUM_SOURCES] += np.where(is_later, later, first)
        logits[:, :NUM_SOURCES] += 12 * (parts["trio_root"] > 0.99)  # a sure trio
        is_known = parts["certainty"] > 0.999
        logits[:, :NUM_SOURCES] -= 8 * parts["stale"] * is_known  # else it may never finish
        logits[:, NUM_SOURCES:DECLINE] += offers
        return np.asarray(logits)


class RuleOfThumb(SoftmaxAgent):
    """As people script one: it likes unseen cards and likely matches, and has a few whims."""

    name = "rule of thumb"

    def __init__(self, rng: Rng) -> None:
        super().__init__(None, rng.choice([0.005, 0.05, 0.3]))
        self._tastes = rng.normal(0.5, 2, (2, len(_TASTES))) * (rng.random((2, len(_TASTES))) < 0.4)
        self._unseen, self._match = rng.uniform(0, 5, 2) * (1, rng.random() < 0.4), rng.normal(8, 4)
        self._sure_trio = rng.choice([0, 30], p=[0.15, 0.85])
        self._looks_deep = rng.random() < 0.6  # else it sees only a trio of three known ends
        order = np.roll(np.linspace(1, 0, NUM_SOURCES), rng.integers(NUM_SOURCES))
        self._order = order * rng.normal(0, 2) * (rng.random() < 0.4)
        self._order[FIRST_MIDDLE:] += rng.normal(0, 0.7)
        numbers = np.linspace(-1, 1, TOP_NUMBER)
        offers = rng.permutation([0 * numbers, 0 * numbers, numbers, abs(numbers)])[0]
        self._offers = np.append(offers * rng.normal(0, 3), rng.choice([-9, 0, 9]))

    def logits(self, views: Views) -> Array:
        inputs = INPUTS["scorer-v1"]
        numbers, links, actions, game = inputs.split(inputs.encode(views)).values()
        numbers, actions = _named(numbers, NUMBER_FEATURES), _named(actions, ACTION_FEATURES)
        shows, is_later = links[:, :, 0], numbers["is_target"].any(1).astype(int)
        features = [numbers[name] for name in _TASTES[1:]]
        worth = np.einsum("fgn,gf->gn", [shows.sum(1), *features], self._tastes[is_later])
        worth += self._match * numbers["is_target"]
        stale = _named(game, GAME_FEATURES)["stale"]  # else it may never finish
        reveals = np.einsum("gan,gn->ga", shows, worth) + self._order
        reveals += (self._unseen[is_later] + 20 * stale**4)[:, None] * (1 - actions["known"])
        is_sure = actions["chance"] > 0.99
        if not self._looks_deep:
            at_ends = np.einsum("gan,ga->gn", shows, actions["known"])
            is_sure &= (np.einsum("gan,gn->ga", shows, at_ends) > 2.5) | (is_later[:, None] > 0)
        reveals += self._sure_trio * is_sure - 99 * (1 - actions["considered"])
        return np.hstack([reveals, np.tile(self._offers, (len(views), 1))])


def _named(features: Array, kind: np.dtype[Any]) -> Array:
    return np.ascontiguousarray(features).view(kind)[..., 0]


class Convention(BatchAgent):
    """Reveals as `player` does, but offers the card with the most or the least of some quality."""

    def __init__(self, player: Player, rng: Rng) -> None:
        self._agent: Any = make_agent(player) if isinstance(player, str) else player
        numbers = np.linspace(0, 1, TOP_NUMBER)
        self._by_number = [numbers, abs(2 * numbers - 1), rng.permutation(numbers)]
        self._weights = np.zeros(len(_OFFER_PARTS) + len(self._by_number) + 2)
        first, second = rng.choice(len(self._weights), 2, replace=False)
        self._weights[first] = rng.choice([-1, 1])
        self.name = f"{name_of(player)}, convention {self._weights[first] * (first + 1):+.0f}"
        self._weights[second] = rng.choice([-0.05, 0, 0.05, rng.normal(0, 0.5)])  # mostly for ties
        self._declines = rng.choice([0, rng.random(), 1], p=[0.7, 0.25, 0.05])

    def act_batch(self, views: Views) -> Array:
        actions = np.array(self._agent.act_batch(views))
        if len(rows := views.action_mask[:, DECLINE].nonzero()[0]):
            actions[rows] = self._offers(views._take(rows))
        return actions

    def _offers(self, views: Views) -> Array:
        parts, draws = observation_layout("odds").split(views.observe("odds")), views.random(26)
        held = parts["offer_held"]
        off_centre = abs(2 * held.cumsum(1) - held - held.sum(1, keepdims=True))
        qualities = [parts[f"offer_{part}"] for part in _OFFER_PARTS]
        qualities += [*self._by_number, off_centre, draws[:, 2:14]]
        worth = 0.001 * draws[:, 14:] + sum(map(np.multiply, self._weights, qualities))
        offers = NUM_SOURCES + np.where(held > 0, worth, -np.inf).argmax(1)
        return np.where(draws[:, 1] < self._declines, DECLINE, offers)


# How to make a player, and its share of the seats.
_STYLES: tuple[tuple[Callable[[Rng], Player], float], ...] = (
    (lambda rng: "champion-v2", 0.24),
    (lambda rng: "champion-v1", 0.1),
    (lambda rng: "bayes", 0.13),
    (lambda rng: "memory", 0.05),
    (lambda rng: f"forgetful@{rng.choice([0.05, 0.1, 0.3])}", 0.02),
    (lambda rng: "random", 0.01),
    (Noisy, 0.03),
    (shaken_champion, 0.03),
    (Odd, 0.13),
    (RuleOfThumb, 0.26),
)
_ALL_ALIKE = 0.7  # the share of tables with one player in every seat
_CONVENTIONS = 0.65  # the share of the players on team tables that swap by a drawn convention
_GUESTS = 0.08  # the share of the seats that goes to the agents of --also
_CHAMPION_ALONE = 0.55  # of the games on simple-3; it is the hardest to read, so it needs many


def many_styles(table: Settings, rng: Rng, guests: Sequence[str] = ()) -> list[Player]:
    def draw() -> Player:
        if guests and rng.random() < _GUESTS:
            return guests[int(rng.integers(len(guests)))]
        player = _STYLES[rng.choice(len(_STYLES), p=[share for _, share in _STYLES])][0](rng)
        return Convention(player, rng) if table.teams and rng.random() < _CONVENTIONS else player

    if table.name == "simple-3" and rng.random() < _CHAMPION_ALONE:
        return ["champion-v2"]
    return [draw() for _ in range(1 if rng.random() < _ALL_ALIKE else table.num_players)]
