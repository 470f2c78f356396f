"""Agents as users write them. Workers import this module by name."""

import random
import subprocess

import numpy as np

from trio_env import BatchAgent, make_agent, observation_layout
from trio_env.agents.replies import Decision, Reply


class Wrapped:
    """`memory`, but as an agent written in Python, with a generator of its own."""

    def __init__(self, seed=None):
        self.bot = make_agent("memory", seed)

    def act(self, view):
        return self.bot.act(view)


class Stubborn:
    """Repeats the same failed turn."""

    def act(self, view):
        return view.legal_actions[0]


class Diarist(Wrapped):
    """Fails unless it is shown one seat, one whole game at a time, and no deal twice."""

    def __init__(self, seed=None):
        super().__init__(seed or 0)
        self.seat, self.history, self.first_hands = None, (), set()

    def act(self, view):
        assert self.seat in (None, view.seat), "shown two seats"
        if view.moves_made == 0:
            assert view.hand not in self.first_hands, "shown a deal twice"
            self.first_hands.add(view.hand)
        else:
            assert view.history[: len(self.history)] == self.history, "shown two games at once"
        self.seat, self.history = view.seat, view.history
        return super().act(view)


class Raises:
    def act(self, view):
        if view.moves_made == 1:
            raise KeyError("lost my notes")
        return view.legal_actions[0]


class Illegal:
    def act(self, view):
        return 34


class NotAnAction:
    def act(self, view):
        return "3"


class Chatty(Stubborn):
    def act(self, view):
        print("thinking")
        if view.moves_made == 0 and view.seat == 0:
            subprocess.run("echo helping", shell=True, check=True)
        return super().act(view)


class Dice:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def act(self, view):
        return self.rng.choice(view.legal_actions)


class Picky:
    def __init__(self, place=0):
        self.place = place

    def act(self, view):
        return view.legal_actions[self.place]


class Batched(BatchAgent):
    def __init__(self, fault=None):
        self.fault = fault

    def act_batch(self, views):
        if self.fault == "raise":
            raise KeyError("lost my notes")
        return [34] * len(views) if self.fault else views.action_mask.argmax(1)


THREADS_USED = []


def watched_network(size):
    import torch

    class Network(torch.nn.Linear):
        def forward(self, observations):
            THREADS_USED.append(torch.get_num_threads())
            return super().forward(observations)

    return Network(size, 35)


class Quitter:
    def act(self, view):
        raise SystemExit(0)


class Flawed(BatchAgent):
    """The champion, except that it makes one kind of decision at random."""

    def __init__(self, kind):
        self.kind, self.strong, self.weak = kind, make_agent("champion"), make_agent("random")

    def act_batch(self, views):
        parts = observation_layout("table").split(views.observe("table"))
        cards = np.array(["first_card", "second_card", "third_card"])
        kinds = np.where(parts["phase"][:, 1], "swap", cards[parts["face_up_count"].sum(1, int)])
        if self.kind in ("early", "late"):
            stages = np.where(parts["trios"].sum((1, 2)) < 2, "early", "late")
            kinds = np.where(kinds == "swap", kinds, stages)
        weak, strong = self.weak.act_batch(views), self.strong.act_batch(views)
        return np.where(kinds == self.kind, weak, strong)


class Model:
    """Stands for a language model. It plays like `memory`, after the bad replies in `faults`."""

    asks_a_model, version = True, "test-v1"

    def __init__(self, faults=(), tokens=(10, 2), before=lambda: None):
        self.faults, self.tokens, self.before = tuple(faults), tokens, before
        self.asked = []

    def act(self, view):
        raise AssertionError("the arena asks a model through `decide`")

    def decide(self, view):
        self.before()
        self.asked.append((view.seat, view.hand, view.history))
        replies = [Reply(f"bad \ud800{fault}", fault, *self.tokens) for fault in self.faults]
        if len(replies) == 2:
            return Decision(None, tuple(replies))
        action = make_agent("memory", 0).act(view)
        return Decision(action, (*replies, Reply(f"Move: {action}", None, *self.tokens)))


class Careless(BatchAgent):
    """`memory`, but with this answer in about one move of fifty."""

    def __init__(self, answer=34):
        self.answer, self.bot = answer, make_agent("memory")

    def act_batch(self, views):
        slips = views._row_keys["move_key"] % 50 == 0
        moves = zip(self.bot.act_batch(views), slips, strict=True)
        return [self.answer if slip else action for action, slip in moves]
