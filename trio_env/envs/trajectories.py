"""A separate trajectory for each seat, closed with that seat's own payoff.

A game ends on the winner's move, so a learner that reads only the mover's reward never sees a loss.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_choice
from trio_env.engine.settings import Settings, as_settings
from trio_env.engine.state import TRUNCATED
from trio_env.envs.seated import SeatedEnv
from trio_env.games.many import as_actions
from trio_env.games.seat_log import SeatLog
from trio_env.games.seating import OPEN, Opponents, Players
from trio_env.games.series import series_of
from trio_env.observation.inputs import Observation

PolicyFunction = Callable[..., Any]  # see `TrajectoryCollector.collect`


class Trajectory(NamedTuple):
    """One seat's part in one game. A seat that never moved has no actions, but has its payoff.

    Attributes:
        game: The game's place in the batch.
        seat: The seat.
        observations: `[moves + 1, size]`, before each of the seat's moves and at the end.
        action_masks: `[moves + 1, 35]`, likewise.
        actions: `[moves]`.
        rewards: `[moves]`, all that the seat got until its next move: for trios, and the payoff.
        payoff: The seat's payoff, without rewards for trios.
        truncated: Whether the game was cut off at `max_turns`.
    """

    game: int
    seat: int
    observations: Array
    action_masks: Array
    actions: Array
    rewards: Array
    payoff: float
    truncated: bool


class Transitions(NamedTuple):
    """The moves of many trajectories, with one row for each move. Make it with `Transitions.of`.

    Attributes:
        observation: What the seat saw before the move.
        action_mask: Its legal actions then.
        action: The move.
        reward: All that the seat got until its next move.
        next_observation: What the same seat saw at its next move, or at the end of the game.
        next_action_mask: Its legal actions then.
        terminated: Whether this was the seat's last move in a game that was won, lost or drawn.
        truncated: Whether this was its last move in a game that was cut off.
        seat: The seat that moved.
        game: Its game's place in the batch.
        first: Whether this was the seat's first move in that game.
    """

    observation: Array
    action_mask: Array
    action: Array
    reward: Array
    next_observation: Array
    next_action_mask: Array
    terminated: Array
    truncated: Array
    seat: Array
    game: Array
    first: Array

    @classmethod
    def of(cls, trajectories: Iterable[Trajectory]) -> "Transitions":
        """Join trajectories, one after another.

        Args:
            trajectories: Those that `TrajectoryCollector.collect` returned, or some of them.

        Returns:
            Their moves.

        Raises:
            ValueError: If there are none.
            TypeError: If they are not a collector's trajectories.
        """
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
            np.full(moves, trajectory.game),
            np.arange(moves) == 0,
        )


class TrajectoryCollector(SeatedEnv):
    """Plays batches of whole games, and gives each seat its own trajectory with its own payoff.

    Every game is played to its end, so short games are no likelier to be collected than long ones.

    Args:
        num_games: The number of games in each call of `collect`.
        num_players: The number of players: 3 (the default) to 6, or 2 to 5 in the mode `"nana"`.
        mode: `"simple"` (the default), `"spicy"` or `"nana"`. The mode decides which trios win.
        teams: True if partners play together. It needs 4 or 6 players, and a mode other than
            `"nana"`.
        observation: What the learner sees: `"table"`, `"recall"`, `"belief"`, `"odds"`, or any
            other name or entry of `INPUTS`.
        max_turns: The number of turns after which a game is truncated: 10,000, or that of `table`.
        seed: It gives the same deals as in a `BatchEnv`. With None they are random.
        table: A `Settings`, or a table's name such as `"spicy-4"` or `"easy"`, in place of
            `num_players`, `mode` and `teams`.
        opponents: The opponents of seat 0, in any form that `set_opponents` takes. With None, your
            policy plays their seats.
        partner: The partner of seat 0 on a team table. With None, your policy plays that seat.
        trio_reward: What each trio pays to its taker's side, from 0 to 1,000. The other sides share
            the cost.
        threads: The most threads that share a step, the built-in agents' moves included. A small
            batch uses fewer. Games are the same with any number.

    Raises:
        ValueError: If an argument is out of range or contradicts `table`, there is no such table,
            or an agent is refused.
    """

    num_games, seed = fixed(), fixed()

    def __init__(
        self,
        num_games: int,
        num_players: int | None = None,
        mode: str | None = None,
        teams: bool | None = None,
        observation: Observation = "recall",
        max_turns: int | None = None,
        seed: int | None = None,
        *,
        table: Settings | str | None = None,
        opponents: Opponents | None = None,
        partner: Players | None = None,
        trio_reward: float = 0.0,
        threads: int = 1,
    ) -> None:
        settings = as_settings(
            table, num_players=num_players, mode=mode, teams=teams, max_turns=max_turns
        )
        self._set_up(settings, observation, trio_reward)
        self._seat(num_games, None, opponents, partner, threads)
        self.num_games, self.seed = len(self._games), seed
        self._games.start_series(self._games.all, series_of(seed, self.num_games))

    def collect(self, policy: PolicyFunction, *, recurrent: bool = False) -> list[Trajectory]:
        """Play `num_games` games on new deals.

        Args:
            policy: A function of `(observation, action_mask, player)`. These arrays have a row for
                each unfinished game, in order, and it returns an action for each row.
            recurrent: Whether `policy` takes two more arrays, `game` and `first`. `game` is each
                row's place in the batch, and `first` is True at a seat's first move in its game.
                Keep a memory for each `(game, player)`, and clear it where `first` is True.

        Returns:
            A trajectory for each seat that `policy` played, by game and then by seat.

        Raises:
            ValueError: If an action is illegal. The next call then plays the same deals.
            TypeError: If `policy` is not a function.
        """
        if not callable(policy):
            raise TypeError(
                "policy must be a function of (observation, action_mask, player), "
                f"not a {type(policy).__name__}. Agents go in opponents= and partner="
            )
        check_choice("recurrent", recurrent, (False, True))
        games = self._games
        with self._guard.waiting():
            games.deal_next(games.all)
            log = SeatLog(games, self.inputs, self._trio_reward)
            try:
                self._play(policy, recurrent, log)
            except BaseException:
                games.episodes -= 1  # so that the next call plays these deals
                raise
            return self._close(log)

    def _play(self, policy: PolicyFunction, recurrent: bool, log: SeatLog) -> None:
        games = self._games
        games.advance()
        while len(live := np.flatnonzero(~games.over)):
            players = games.public["player"][live]
            rows = log.look(live, players)
            arguments = [rows.observations.copy(), rows.masks.copy(), players.copy()]
            if recurrent:
                arguments += [live.copy(), games.public["moves_made"][live, players] == 0]
            rows.actions[:] = as_actions(policy(*arguments), len(live))
            games.check(live, rows.actions)
            games.play(live, rows.actions)
            games.advance()

    def _close(self, log: SeatLog) -> list[Trajectory]:
        games = self._games
        indices, seats = np.array(np.nonzero(games.agent_of[:, : self.num_players] == OPEN))
        payoffs = games.payoffs(games.all).tolist()
        truncated = (games.public["ending"] == TRUNCATED).tolist()
        return [
            Trajectory(
                game,
                seat,
                seen,
                masks,
                actions[:-1],
                paid[1:],
                payoffs[game][seat],
                truncated[game],
            )
            for game, seat, (seen, masks, paid, actions) in zip(
                indices.tolist(), seats.tolist(), log.close(indices, seats), strict=True
            )
        ]
