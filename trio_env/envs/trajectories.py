"""A separate trajectory for each seat, closed with that seat's own payoff.

A game ends on the winner's move, so a learner that reads only the mover's reward never sees a loss.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env.engine.settings import Settings
from trio_env.engine.state import TRUNCATED
from trio_env.envs.learner_games import LineupFront, LineupGames
from trio_env.envs.lineup import Mix, Opponents, Players
from trio_env.games.agent_seats import OPEN
from trio_env.games.many import as_actions
from trio_env.games.seat_log import SeatLog
from trio_env.games.series import series_of
from trio_env.observation.inputs import Observation

# From observation [rows, size], action_mask [rows, 35] and player [rows] to an action for each row.
Policy = Callable[[Array, Array, Array], Any]


class _TrajectoryFields(NamedTuple):
    game: int
    seat: int
    observations: Array  # [moves + 1, size]: before each of its moves, and at the end
    action_masks: Array  # [moves + 1, 35]
    actions: Array  # [moves]
    payoff: float
    truncated: bool


class Trajectory(_TrajectoryFields):
    """One seat's part in one game. A seat that never moved has no actions, but has its payoff."""

    # Beside the tuple, whose length programs rely on as they unpack it.
    _trio_rewards: Array | None = None

    @property
    def rewards(self) -> Array:
        """For each move, all that the seat got until its next one: for trios, and the payoff."""
        rewards = np.zeros(len(self.actions), np.float32)
        rewards[-1:] = self.payoff
        return rewards if self._trio_rewards is None else rewards + self._trio_rewards

    def _replace(self, **changes: Any) -> "Trajectory":  # type: ignore[override]
        changed = Trajectory(**self._asdict() | changes)
        changed._trio_rewards = self._trio_rewards
        return changed


class Transitions(NamedTuple):
    """One row for each move, trajectory after trajectory. `next_` is of the same seat."""

    observation: Array
    action_mask: Array
    action: Array
    reward: Array  # the trajectories' `rewards`
    next_observation: Array
    next_action_mask: Array
    terminated: Array
    truncated: Array
    seat: Array

    @classmethod
    def of(cls, trajectories: Iterable[Trajectory]) -> "Transitions":
        parts = [cls._of_one(trajectory) for trajectory in trajectories]
        if not parts:
            raise ValueError("there are no trajectories to take transitions from")
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def _of_one(cls, trajectory: Trajectory) -> "Transitions":
        if not isinstance(trajectory, Trajectory):
            raise TypeError(
                f"expected a list of a TrajectoryCollector's trajectories, but it holds a "
                f"{type(trajectory).__name__}. For recorded games, see trio_env.records.read_arrays"
            )
        moves = len(trajectory.actions)
        is_last = np.arange(moves) == moves - 1
        return cls(
            trajectory.observations[:-1],
            trajectory.action_masks[:-1],
            trajectory.actions,
            trajectory.rewards,
            trajectory.observations[1:],
            trajectory.action_masks[1:],
            is_last & (not trajectory.truncated),
            is_last & trajectory.truncated,
            np.full(moves, trajectory.seat),
        )


class TrajectoryCollector(LineupFront):
    """Plays `num_games` whole games at each call, on the deals that `BatchEnv` has for `seed`.

    Every game is played to its end, so short games are no likelier to be collected than long ones.
    """

    num_games, seed = fixed(), fixed()

    def __init__(
        self,
        num_games: int,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: Observation = "recall",
        max_turns: int = 10_000,
        seed: int | None = None,
        *,
        opponents: Opponents | None = None,
        partner: Players | None = None,
        trio_reward: float = 0.0,
    ) -> None:
        """`opponents` and `partner` are those of seat 0. The policy plays all other seats."""
        self._set_up(Settings(num_players, mode, teams, max_turns), observation, trio_reward)
        tables = Mix.of("tables", self.settings)
        self._batch = batch = LineupGames(num_games, tables, partner_is_opponent=False)
        self.num_games, self.seed = num_games, seed
        batch.lineup.choose(opponents, partner)
        batch.start_series(batch.games.all, series_of(seed, num_games))

    def collect(self, policy: Policy) -> list[Trajectory]:
        """The trajectories of the seats that `policy` played, by game and then by seat."""
        if not callable(policy):
            raise TypeError(
                "policy must be a function of (observation, action_mask, player), "
                f"not a {type(policy).__name__}. Agents go in opponents= and partner="
            )
        batch, games = self._batch, self._batch.games
        with batch.guard.waiting():
            batch.deal(games.all)
            log = SeatLog(games, self.inputs)
            try:
                self._play(policy, log)
            except BaseException:
                batch.episodes -= 1  # so that the next call plays these deals
                raise
            return self._close(log)

    def _play(self, policy: Policy, log: SeatLog) -> None:
        games = self._batch.games
        self._batch.agent_seats.advance()
        while len(live := np.flatnonzero(~games.over)):
            players = games.public["player"][live]
            rows = log.look(live, players)
            chosen = policy(rows.observations.copy(), rows.masks.copy(), players.copy())
            rows.actions[:] = as_actions(chosen, len(live))
            games.check(live, rows.actions)
            games.play(live, rows.actions)
            self._batch.agent_seats.advance()

    def _close(self, log: SeatLog) -> list[Trajectory]:
        games, agent_of = self._batch.games, self._batch.agent_seats.agent_of
        indices, seats = np.nonzero(agent_of[:, : self.settings.num_players] == OPEN)
        payoffs, truncated = games.payoffs(games.all), games.public["ending"] == TRUNCATED
        trajectories = []
        for game, seat, (seen, masks, leads, actions) in zip(
            indices.tolist(), seats.tolist(), log.close(indices.copy(), seats), strict=True
        ):
            outcome = float(payoffs[game, seat]), bool(truncated[game])
            trajectories.append(Trajectory(game, seat, seen, masks, actions[:-1], *outcome))
            if self.trio_reward:
                leads[0] = 0  # trios taken before its first move are paid with that move
                trajectories[-1]._trio_rewards = (self.trio_reward * np.diff(leads)).astype("f4")
        return trajectories
