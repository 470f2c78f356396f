"""Many games with the learner in seat 0 and agents in the others.

The Gymnasium env, its vector form and the SB3 env are thin layers over `LearnerGames`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import refuse_assignment
from trio_env._util.checks import check_choice, check_int
from trio_env.engine.state import FORFEIT, OVER, TRUNCATED
from trio_env.engine.streams import fold_in
from trio_env.envs.base import BaseEnv
from trio_env.envs.guard import StepGuard
from trio_env.envs.lineup import Lineup, Mix, Opponents, Players
from trio_env.envs.options import DEAL_OPTIONS, LINEUP_OPTIONS, checked_options, deal_from_options
from trio_env.games.agent_seats import AgentSeats, agents_key
from trio_env.games.many import as_actions
from trio_env.games.refusal import FORFEIT_HINT, ILLEGAL_ACTION_CHOICES
from trio_env.observation.encoders import masks_of
from trio_env.observation.inputs import InputSet

LEARNER = 0
_LINEUP_BRANCH = 101  # of a deal's key
FORFEIT_WARNING = (
    "an illegal action forfeited a game of Trio. Choose among action_masks(), as MaskablePPO "
    "does, or pass illegal_action='raise' to be stopped. Later forfeits show only in info."
)


class LineupGames:
    """Games that each go through their own series of deals, with a line-up drawn for each deal."""

    def __init__(
        self, count: int, tables: Mix, partner_is_opponent: bool, keep_history: bool = False
    ) -> None:
        self.agent_seats = AgentSeats(count, tables.choices, [], keep_history)
        self.games = self.agent_seats.games
        self.lineup = Lineup(self.agent_seats, tables, partner_is_opponent)
        self.guard = StepGuard()
        self.series = np.zeros(len(self.games), np.uint64)  # the key of each game's series
        self.episodes = np.zeros(len(self.games), np.int64)

    def start_series(self, indices: Array, series: Array) -> None:
        self.series[indices], self.episodes[indices] = series, 0
        self.agent_seats.renew_instances(indices)

    def deal(self, indices: Array) -> None:
        """Start these games on their next deals. No agent has moved yet."""
        keys = fold_in(self.series[indices], self.episodes[indices])
        self.episodes[indices] += 1
        self.games.deal(indices, keys, self.lineup.seat(indices, fold_in(keys, _LINEUP_BRANCH)))
        self.agent_seats.agent_keys[indices] = agents_key(keys)


class Outcome(NamedTuple):
    rewards: Array
    payoffs: Array  # the rewards without those for trios
    terminated: Array
    truncated: Array
    forfeited: Array


class LearnerGames(LineupGames):
    """Between calls, each game waits for the learner or is over. Callers hold `guard`.

    A game can be over before the learner's first move. Its next step then ignores the action and
    reports the ending, so that the learner still gets its payoff.
    """

    def __init__(
        self,
        count: int,
        tables: Mix,
        illegal_action: str,
        keep_history: bool = False,
        max_episode_steps: int | None = None,
    ) -> None:
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        super().__init__(count, tables, partner_is_opponent=True, keep_history=keep_history)
        self._forfeits = illegal_action == "forfeit"
        self._max_steps = np.iinfo(np.int64).max
        if max_episode_steps is not None:
            self._max_steps = check_int("max_episode_steps", max_episode_steps, 1, self._max_steps)
        self.steps = np.zeros(len(self.games), np.int64)  # the learner's, in each game
        self._paid_leads = np.zeros(len(self.games))

    def reset(self, series: Array, is_reseeded: Array, options: Sequence[Any]) -> None:
        """Restart every game with its options. Where `is_reseeded`, it starts a new series."""
        options = [checked_options(each, DEAL_OPTIONS + LINEUP_OPTIONS) for each in options]
        keys = fold_in(np.where(is_reseeded, series, self.series), self.episodes * ~is_reseeded)
        table = self.games.tables[0]
        deals = [deal_from_options(table, *pair) for pair in zip(options, keys, strict=True)]
        if any(deals) and len(self.games.tables) > 1:
            raise ValueError("a chosen deal needs an environment with one table")
        self._choose_from(options)
        self.guard.begin_changes()
        self.start_series(np.flatnonzero(is_reseeded), series[is_reseeded])
        self.deal(self.games.all)
        for index, deal in enumerate(deals):
            if deal:
                self.games.set_up(index, deal)
        self.agent_seats.advance()

    def _choose_from(self, options: Sequence[Mapping[str, Any]]) -> None:
        first, *others = ({n: each[n] for n in LINEUP_OPTIONS if n in each} for each in options)
        if any(other != first for other in others):
            raise ValueError("opponents and partner are for all games: give each the same")
        if first:
            self.lineup.choose(**{n: getattr(self.lineup, n) for n in LINEUP_OPTIONS} | first)

    def deal(self, indices: Array) -> None:
        super().deal(indices)
        self.steps[indices] = self._paid_leads[indices] = 0

    def restart(self, indices: Array) -> None:
        self.guard.begin_changes()
        self.deal(indices)
        self.agent_seats.advance()

    def step(self, actions: Any, trio_reward: float) -> Outcome:
        """Play the learner's actions, then the agents' replies. Finished games stay finished."""
        games, public, actions = self.games, self.games.public, as_actions(actions, len(self.games))
        live = np.flatnonzero((public["phase"] != OVER) & (self.steps < self._max_steps))
        if not self._forfeits:
            games.check(live, actions[live], FORFEIT_HINT)
        self.guard.begin_changes()
        games.play(live, actions[live])
        self.agent_seats.advance()
        self.steps += 1
        payoffs, leads = (
            games.payoffs(games.all)[:, LEARNER],
            games.trio_leads(games.all)[:, LEARNER],
        )
        rewards, self._paid_leads = payoffs + trio_reward * (leads - self._paid_leads), leads
        ran_out = public["ending"] == TRUNCATED
        terminated, truncated = games.over & ~ran_out, ran_out | (self.steps >= self._max_steps)
        return Outcome(rewards, payoffs, terminated, truncated, public["ending"] == FORFEIT)

    def observe(self, inputs: InputSet, indices: Array | None = None) -> tuple[Array, Array]:
        """The learner's observations and action masks."""
        with self.guard.reading():
            return self.games.observe(
                inputs, self.games.all if indices is None else indices, LEARNER
            )

    def action_masks(self) -> Array:
        with self.guard.reading():
            return masks_of(self.games.views(self.games.all, LEARNER)).astype(bool)


class LineupFront(BaseEnv):
    """An environment whose opponents and partner can be assigned, for the games dealt next."""

    _batch: LineupGames

    @property
    def opponents(self) -> Opponents | None:
        return self._batch.lineup.opponents

    @opponents.setter
    def opponents(self, _: Opponents | None) -> None:
        refuse_assignment("opponents")

    def set_opponents(self, opponents: Opponents | None) -> None:
        with self._batch.guard.waiting():
            self._batch.lineup.choose(opponents, self.partner)

    @property
    def partner(self) -> Players | None:
        return self._batch.lineup.partner

    @partner.setter
    def partner(self, _: Players | None) -> None:
        refuse_assignment("partner")

    def set_partner(self, partner: Players | None) -> None:
        with self._batch.guard.waiting():
            self._batch.lineup.choose(self.opponents, partner)

    def _call_for_each(self, name: str, indices: Any, args: Any, kwargs: Any) -> list[Any]:
        if name in ("action_masks", "state"):
            return list(getattr(self, name)(*args, **kwargs)[list(indices)])
        check_choice("the method", name, ("set_opponents", "set_partner", "set_trio_reward"))
        if len(set(indices)) != len(self._batch.games):
            raise ValueError(f"{name} is for all games, so it takes no indices")
        return [getattr(self, name)(*args, **kwargs)] * len(indices)
