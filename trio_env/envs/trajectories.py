"""A separate trajectory for each seat, closed with that seat's own payoff.

A game ends on the winner's move, so a learner that reads only the mover's reward never sees a loss.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trio_env.engine.settings import Settings
from trio_env.engine.state import TRUNCATED
from trio_env.engine.streams import Purpose, root_key
from trio_env.engine.structs import Array
from trio_env.games.many import Games, as_actions
from trio_env.games.single import deal_key
from trio_env.observation.encoders import encode_views, masks_of
from trio_env.observation.layout import observation_layout

# From observation [rows, size], action_mask [rows, 35] and player [rows] to an action for each row.
Policy = Callable[[Array, Array, Array], Any]


class Trajectory(NamedTuple):
    """One seat's part in one game. A seat that never moved has no actions, but has its payoff."""

    game: int
    seat: int
    observations: Array  # [moves + 1, size]: before each of its moves, and at the end
    action_masks: Array  # [moves + 1, 35]
    actions: Array  # [moves]
    payoff: float
    truncated: bool


class Transitions(NamedTuple):
    """One row for each move, trajectory after trajectory. `next_` is of the same seat."""

    observation: Array
    action_mask: Array
    action: Array
    reward: Array  # the seat's payoff on its last move, and 0 before
    next_observation: Array
    next_action_mask: Array
    terminated: Array
    truncated: Array
    seat: Array

    @classmethod
    def of(cls, trajectories: Sequence[Trajectory]) -> "Transitions":
        parts = [cls._of_one(trajectory) for trajectory in trajectories]
        if not parts:
            raise ValueError("there are no trajectories to take transitions from")
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def _of_one(cls, trajectory: Trajectory) -> "Transitions":
        moves = len(trajectory.actions)
        is_last = np.arange(moves) == moves - 1
        return cls(
            trajectory.observations[:-1],
            trajectory.action_masks[:-1],
            trajectory.actions,
            np.where(is_last, trajectory.payoff, 0).astype(np.float32),
            trajectory.observations[1:],
            trajectory.action_masks[1:],
            is_last & (not trajectory.truncated),
            is_last & trajectory.truncated,
            np.full(moves, trajectory.seat),
        )


class TrajectoryCollector:
    """Plays `num_games` whole games at each call, on the deals that `BatchEnv` has for `seed`.

    Every game is played to its end, so short games are no likelier to be collected than long ones.
    """

    def __init__(
        self,
        num_games: int,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: str = "recall",
        max_turns: int = 10_000,
        seed: int | None = None,
    ) -> None:
        self.settings = Settings(num_players, mode, teams, max_turns)
        self.layout = observation_layout(observation)
        self._level = observation
        self._games = Games(num_games, [self.settings])
        self._root = root_key(seed, Purpose.PLAY)
        self._episode = 0

    def collect(self, policy: Policy) -> list[Trajectory]:
        """`policy` plays all seats. The result is ordered by game, and then by seat."""
        games, num_players = self._games, self.settings.num_players
        games.deal(games.all, deal_key(self._root, games.all, self._episode))
        # For each trajectory: its observations, its masks and its actions.
        logs: list[tuple[list[Any], ...]] = [([], [], []) for _ in range(len(games) * num_players)]
        while len(live := np.flatnonzero(~games.over)):
            players = games.public["player"][live]
            observations, masks = self._observe(live, players)
            chosen = policy(observations.copy(), masks.copy(), players.copy())
            actions = as_actions(chosen, len(live))
            games.check(live, actions)
            games.play(live, actions)
            owners = (live * num_players + players).tolist()
            for owner, *row in zip(owners, observations, masks, actions.tolist(), strict=True):
                for column, value in zip(logs[owner], row, strict=True):
                    column.append(value)
        self._episode += 1
        return self._close(logs)

    def _observe(self, indices: Array, seats: Array) -> tuple[Array, Array]:
        views = self._games.views(indices, seats)
        return encode_views(views, self._level), masks_of(views)

    def _close(self, logs: list[tuple[list[Any], ...]]) -> list[Trajectory]:
        games = self._games
        indices, seats = np.divmod(np.arange(len(logs)), self.settings.num_players)
        last_observations, last_masks = self._observe(indices, seats)
        payoffs, truncated = games.payoffs(games.all), games.public["ending"] == TRUNCATED
        return [
            Trajectory(
                int(indices[row]),
                int(seats[row]),
                np.array([*observations, last_observations[row]]),
                np.array([*masks, last_masks[row]]),
                np.array(actions, np.int64),
                float(payoffs[indices[row], seats[row]]),
                bool(truncated[indices[row]]),
            )
            for row, (observations, masks, actions) in enumerate(logs)
        ]
