"""Who the learner meets: scripted agents, its current self, and frozen snapshots of it."""

import numpy as np

from trio_env.agents.base import Agent
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import uniform
from trio_env.engine.structs import Array
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.file import Policy
from trio_env.registry import make_agent
from trio_training.config import SELF, SNAPSHOTS, Config

_MEMORY_IN_GAMES = 2000  # how fast old results against a snapshot are forgotten
_HARDNESS = 8.0  # a snapshot that costs the learner 0.1 more a game is met e^0.8 times as often


def _draw(weights: Array, draws: Array) -> Array:
    bounds = np.cumsum(weights)
    return np.searchsorted(bounds, draws * bounds[-1], side="right")


class League:
    """A matchmaker: each new game gets a table, and one opponent for all the other sides.

    `agents` is the current policy, then the pool of snapshots, then the named agents.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self.tables = [Settings.from_name(name, config.max_turns) for name in config.tables]
        self._pool = slice(1, 1 + config.league.pool_size * (SNAPSHOTS in config.opponents))
        named = dict.fromkeys([*config.opponents, config.partner]).keys() - {SELF, SNAPSHOTS}
        self.names = [SELF, *[SNAPSHOTS] * (self._pool.stop - 1), *sorted(named)]
        self._named = [make_agent(name, config.seed) for name in sorted(named)]
        self.own: list[PolicyAgent] = []
        self.snapshots_taken = 0
        self.mean_payoffs = np.zeros(len(self.names))  # the learner's, against each agent

    def agents(self, first_policy: Policy) -> list[Agent]:
        self.own = [PolicyAgent(first_policy) for _ in range(self._pool.stop)]
        return [*self.own, *self._named]

    def update(self, policy: Policy, steps: int) -> None:
        """Play on as `policy`, and freeze it in place of the oldest snapshot when one is due."""
        self.own[0].set_policy(policy)
        due = steps // self._config.league.snapshot_every
        if len(self.own) > 1 and due > self.snapshots_taken:
            self.snapshots_taken = due
            slot = min(range(1, len(self.own)), key=lambda i: self.own[i].policy.description.steps)
            self.own[slot].set_policy(policy)
            self.mean_payoffs[slot] = 0.0

    def weights(self) -> Array:
        """How often each of `agents` is the opponent."""
        weights = np.array([self._config.opponents.get(name, 0.0) for name in self.names])
        frozen = np.array([agent.policy.description.steps > 0 for agent in self.own[1:]], bool)
        if frozen.any():
            hardness = frozen * np.exp(-_HARDNESS * self.mean_payoffs[self._pool])
            weights[self._pool] *= hardness / hardness.sum()
        else:  # until there is a snapshot, the current policy stands in
            weights[self._pool] = 0.0
            weights[0] += self._config.opponents.get(SNAPSHOTS, 0.0)
        return weights

    def __call__(self, keys: Array) -> tuple[Array, Array]:
        tables = _draw(np.array(list(self._config.tables.values())), uniform(keys, 0))
        agent_of = _draw(self.weights(), uniform(keys, 1))[:, None].repeat(MAX_SEATS, 1)
        # Seat 0 stands for "no partner": the batch gives it to the learner afterwards.
        partner_seats = np.array([table.num_sides * table.teams for table in self.tables])
        agent_of[np.arange(len(keys)), partner_seats[tables]] = self.names.index(
            self._config.partner
        )
        return tables, agent_of

    def note_results(self, lineups: Array, payoffs: Array) -> None:
        opponents, count = lineups[:, 1], len(self.names)  # seat 1 is never the partner
        games = np.bincount(opponents, minlength=count)
        surprise = np.bincount(opponents, payoffs, count) - games * self.mean_payoffs
        self.mean_payoffs += surprise / np.maximum(games, _MEMORY_IN_GAMES)

    def payoffs_by_name(self) -> dict[str, float]:
        weights, names = self.weights(), np.array(self.names)
        return {
            name: float(np.average(self.mean_payoffs[met], weights=weights[met]))
            for name in self._config.opponents
            if (met := (names == name) & (weights > 0)).any()
        }
