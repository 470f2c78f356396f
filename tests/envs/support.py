"""One way of playing all the environments that seat agents, and what else their tests share."""

import copy
import pickle

import gymnasium
import numpy as np

from trio_env import TrajectoryCollector
from trio_env.toolkits.sb3 import TrioVecEnv

COPIERS = [copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]


class Script:
    shareable = True  # one list of moves for all seats

    def __init__(self, moves):
        self.moves = iter(moves)

    def act(self, view):
        return next(self.moves)


def snapshot(env):
    views = [env.view(agent) for agent in env.possible_agents]
    return views, env.state().tobytes(), env.agent_selection, list(env.agents), dict(env.rewards)


def same_step(first, second):
    return all(map(np.array_equal, first, second))


def last_legal(masks):
    return 34 - np.asarray(masks)[..., ::-1].argmax(-1)


class Single:
    def __init__(self, **arguments):
        self.env = gymnasium.make("trio_env:Trio-v0", **arguments).unwrapped

    def reset(self, seed=0, options=None):
        self.env.reset(seed=seed, options=options)

    def step(self):
        seen, _, *ended, _ = self.env.step(last_legal(self.env.action_masks()))
        if any(ended):
            self.env.reset()
        return seen["observation"]

    def play(self, seed=0, steps=20):
        self.reset(seed)
        return b"".join(self.step().tobytes() for _ in range(steps))


class Vector(Single):
    def __init__(self, **arguments):
        self.env = gymnasium.make_vec("trio_env:Trio-v0", 3, **arguments)

    def step(self):
        return self.env.step(last_legal(self.env.action_masks()))[0]["observation"]


class Sb3(Single):
    def __init__(self, observation="recall", **arguments):
        self.env = TrioVecEnv(3, observation=observation, **arguments)

    def reset(self, seed=0, options=None):
        self.env.seed(seed)
        self.env.set_options(options)
        self.env.reset()

    def step(self):
        return self.env.step(last_legal(self.env.action_masks()))[0]


class Collector:
    def __init__(self, max_turns=12, **arguments):
        self.env = TrajectoryCollector(3, max_turns=max_turns, seed=0, **arguments)

    def play(self, steps=None):
        trajectories = self.env.collect(lambda _, masks, __: last_legal(masks))
        return b"".join(one.observations.tobytes() for one in trajectories)


STEPPED = [Single, Vector, Sb3]
SEATED = [*STEPPED, Collector]
