"""A separate trajectory for each seat, closed with that seat's own payoff.

A game ends on the winner's move, so a learner that reads only the mover's reward never sees a loss.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from trio_env.attributes import unread
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.settings import Settings
from trio_env.engine.state import TRUNCATED
from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.engine.structs import Array
from trio_env.envs.lineup import Mix, Opponents, Players
from trio_env.envs.seat_batch import SeatedFront, SeatedGames
from trio_env.games.many import as_actions
from trio_env.games.seating import OPEN
from trio_env.policies.inputs import Observation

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


class _Rows(NamedTuple):
    """What some seats saw and did at one moment."""

    owners: Array  # game * players + seat
    observations: Array
    masks: Array
    leads: Array
    actions: Array


class TrajectoryCollector(SeatedFront):
    """Plays `num_games` whole games at each call, on the deals that `BatchEnv` has for `seed`.

    Every game is played to its end, so short games are no likelier to be collected than long ones.
    """

    num_games, seed = unread(), unread()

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
        self._batch = batch = SeatedGames(num_games, tables, partner_is_opponent=False)
        batch.lineup.choose(opponents, partner)
        batch.start_series(batch.games.all, branch(root_key(seed, Purpose.PLAY), batch.games.all))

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
            try:
                moments = self._play(policy)
            except BaseException:
                batch.episodes -= 1  # so that the next call plays these deals
                raise
            indices, seats = np.nonzero(
                batch.seating.agent_of[:, : self.settings.num_players] == OPEN
            )
            return self._close([*moments, self._look(indices.copy(), seats)])

    def _play(self, policy: Policy) -> list[_Rows]:
        games, moments = self._batch.games, []
        self._batch.seating.advance()
        while len(live := np.flatnonzero(~games.over)):
            players = games.public["player"][live]
            rows = self._look(live, players)
            chosen = policy(rows.observations.copy(), rows.masks.copy(), players.copy())
            rows.actions[:] = as_actions(chosen, len(live))
            games.check(live, rows.actions)
            games.play(live, rows.actions)
            moments.append(rows)
            self._batch.seating.advance()
        return moments

    def _look(self, indices: Array, seats: Array) -> _Rows:
        games = self._batch.games
        return _Rows(
            indices * self.settings.num_players + seats,
            *games.observe(self._inputs, indices, seats),
            games.trio_leads(indices)[np.arange(len(seats)), seats],
            np.zeros(len(seats), np.int64),
        )

    def _close(self, moments: list[_Rows]) -> list[Trajectory]:
        """The last of `moments` is the end of the games, with a row for each trajectory."""
        games, owners = self._batch.games, moments[-1].owners
        ends = np.cumsum(np.bincount(np.concatenate([rows.owners for rows in moments])))
        starts = np.append(0, ends[:-1])
        shapes = (self._inputs.size,), (NUM_ACTIONS,), (), ()
        columns = [
            np.empty((ends[-1], *shape), column.dtype)
            for shape, column in zip(shapes, moments[-1][1:], strict=True)
        ]
        places = starts.copy()
        for rows in moments:
            for column, values in zip(columns, rows[1:], strict=True):
                column[places[rows.owners]] = values
            places[rows.owners] += 1
        payoffs, truncated = games.payoffs(games.all), games.public["ending"] == TRUNCATED
        trajectories = []
        for owner in owners.tolist():
            game, seat = divmod(owner, self.settings.num_players)
            # Copies, so that keeping one trajectory does not keep them all.
            seen, masks, leads, actions = (
                one[starts[owner] : ends[owner]].copy() for one in columns
            )
            outcome = float(payoffs[game, seat]), bool(truncated[game])
            trajectories.append(Trajectory(game, seat, seen, masks, actions[:-1], *outcome))
            if self.trio_reward:
                leads[0] = 0  # trios taken before its first move are paid with that move
                trajectories[-1]._trio_rewards = (self.trio_reward * np.diff(leads)).astype("f4")
        return trajectories
