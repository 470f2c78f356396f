"""Who the learner meets: named agents, its current self, and frozen snapshots of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.file import Policy
from trio_training.config import SELF, SNAPSHOTS, Config
from trio_training.named_agents import NamedAgents

_MEMORY_IN_GAMES = 2000  # how fast old results against a snapshot are forgotten
_HARDNESS = 8.0  # a snapshot that costs the learner 0.1 more a game is met e^0.8 times as often


class League:
    """`players` is the current policy, then the pool of snapshots, then the named agents."""

    def __init__(self, config: Config, agents: NamedAgents, first_policy: Policy) -> None:
        self._config = config
        pool_size = config.league.pool_size * (SNAPSHOTS in config.opponents | config.partner)
        self._pool = slice(1, 1 + pool_size)
        self.own = [
            PolicyAgent(first_policy, name=name) for name in [SELF, *[SNAPSHOTS] * pool_size]
        ]
        self.names = [*(agent.name for agent in self.own), *config.named_players]
        self.players = [*self.own, *(agents[spec] for spec in config.named_players)]
        self.snapshots_taken = 0
        self.mean_payoffs = np.zeros(len(self.players))  # the learner's, against each

    def update(self, policy: Policy) -> None:
        """Play on as `policy`, and freeze it in place of the oldest snapshot when one is due."""
        self.own[0].set_policy(policy)
        due = policy.description.steps // self._config.league.snapshot_every
        if len(self.own) > 1 and due > self.snapshots_taken:
            self.snapshots_taken = due
            slot = min(range(1, len(self.own)), key=lambda i: self.own[i].policy.description.steps)
            self.own[slot].set_policy(policy)
            self.mean_payoffs[slot] = 0.0

    def opponents(self) -> dict[Any, float]:
        """As `TrioVecEnv` takes them. Hard snapshots are met most."""
        return self._by_player(self._weights(self._config.opponents, _HARDNESS))

    def partners(self) -> dict[Any, float] | None:
        if not self._config.has_teams:
            return None
        return self._by_player(self._weights(self._config.partner, 0.0))

    def note_results(self, opponents: Sequence[Any], payoffs: Sequence[float]) -> None:
        """`opponents` are the keys that were drawn for the games which have ended."""
        met = np.array([self.players.index(opponent) for opponent in opponents], int)
        games = np.bincount(met, minlength=len(self.players))
        surprise = np.bincount(met, payoffs, len(self.players)) - games * self.mean_payoffs
        self.mean_payoffs += surprise / np.maximum(games, _MEMORY_IN_GAMES)

    def payoffs_by_name(self) -> dict[str, float]:
        weights, names = self._weights(self._config.opponents, _HARDNESS), np.array(self.names)
        return {
            name: float(np.average(self.mean_payoffs[met], weights=weights[met]))
            for name in self._config.opponents
            if (met := (names == name) & (weights > 0)).any()
        }

    def _weights(self, mix: Mapping[str, float], hardness: float) -> Array:
        weights = np.array([mix.get(name, 0.0) for name in self.names])
        frozen = np.array([agent.policy.description.steps > 0 for agent in self.own[1:]], bool)
        if frozen.any():
            shares = frozen * np.exp(-hardness * self.mean_payoffs[self._pool])
            weights[self._pool] *= shares / shares.sum()
        else:  # until there is a snapshot, the current policy stands in
            weights[self._pool] = 0.0
            weights[0] += mix.get(SNAPSHOTS, 0.0)
        return weights

    def _by_player(self, weights: Array) -> dict[Any, float]:
        pairs = zip(self.players, weights.tolist(), strict=True)
        return {player: weight for player, weight in pairs if weight}
