"""What the environments with opponents share. They play on one `SeatedGames`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env._util.attributes import fixed, refuse_assignment
from trio_env._util.checks import check_choice, check_int
from trio_env.engine.rules import payoff
from trio_env.engine.settings import Settings
from trio_env.engine.state import FORFEIT, OVER, TRUNCATED
from trio_env.engine.streams import fold_in
from trio_env.envs.base import BaseEnv
from trio_env.envs.guard import StepGuard
from trio_env.envs.options import DEAL_OPTIONS, LINEUP_OPTIONS, checked_options, deal_from_options
from trio_env.games.many import as_actions
from trio_env.games.refusal import FORFEIT_HINT
from trio_env.games.rewards import pay
from trio_env.games.seated import SeatedGames
from trio_env.games.seating import Opponents, Players
from trio_env.knowledge.view import View
from trio_env.observation.encoders import masks_of
from trio_env.observation.truth import encode_states

LEARNER = 0
_SETTERS = ("set_opponents", "set_partner", "set_trio_reward")
_NO_LIMIT = np.iinfo(np.int64).max


class SeatedEnv(BaseEnv):
    """An environment in which seat 0 has opponents, and on a team table a partner."""

    threads: int = fixed()
    _fills_all_seats = False

    def _seat(
        self,
        count: int,
        tables: Mapping[Settings, float] | None,
        opponents: Opponents | None,
        partner: Players | None,
        threads: int = 1,
    ) -> None:
        self._games = SeatedGames(count, tables or [self.settings], threads=threads)
        self._guard, self.threads = StepGuard(), self._games.threads
        self._choose(opponents=opponents, partner=partner)

    def _choose(self, **roles: Any) -> None:
        with self._guard.waiting():
            self._games.choose(self._fills_all_seats, **roles)

    @property
    def opponents(self) -> Opponents | None:
        """The opponents of the next games, as they were given. `set_opponents` changes them."""
        return self._games.seatings["opponents"].given  # type: ignore[no-any-return]

    @opponents.setter
    def opponents(self, _: Opponents | None) -> None:
        refuse_assignment("opponents")

    @property
    def partner(self) -> Players | None:
        """The partner in the next games, as it was given. `set_partner` changes it."""
        seating = self._games.seatings.get("partner")
        return None if seating is None else seating.given

    @partner.setter
    def partner(self, _: Players | None) -> None:
        refuse_assignment("partner")

    def set_opponents(self, opponents: Opponents | None) -> None:
        """Seat other opponents in the games that are dealt from now on.

        Games under way keep their players. A file or a factory that is named again is read again.

        Args:
            opponents: A spec such as `"bayes"`, an agent, or a class or function that makes one.
                A list gives one for each seat, in order. A dict gives weights, from which each
                game draws. In a `TrajectoryCollector`, None leaves the seats to your policy.

        Raises:
            ValueError: If an agent cannot be made or cannot play the table. The old ones stay.
        """
        self._choose(opponents=opponents)

    def set_partner(self, partner: Players | None) -> None:
        """Seat another partner in the games that are dealt from now on.

        Args:
            partner: A spec, an agent, a class or function that makes one, or a dict of weights.
                None stands for the first opponent, and in a `TrajectoryCollector` for your policy.

        Raises:
            ValueError: If no table has teams, or if the agent cannot be made or cannot play the
                table. The old one stays.
        """
        self._choose(partner=partner)


class Outcome(NamedTuple):
    rewards: Array
    payoffs: Array  # the rewards without those for trios
    terminated: Array
    truncated: Array
    forfeited: Array


@kernel(nogil=False)
def _end_step(
    games: Array,
    notes: Array,
    steps: Array,
    max_steps: int,
    trio_reward: float,
    paid: Array,
    flags: Array,
) -> None:
    """Count the learner's step. `paid` and `flags` get the fields of its `Outcome`, as rows."""
    for index in range(len(games)):
        public = games[index].state.public
        steps[index] += 1
        paid[0, index] = pay(public, LEARNER, trio_reward, notes[index].paid_leads)
        paid[1, index] = payoff(public, LEARNER)
        flags[0, index] = public.phase == OVER and public.ending != TRUNCATED
        flags[1, index] = public.ending == TRUNCATED or steps[index] >= max_steps
        flags[2, index] = public.ending == FORFEIT


class LearnerEnv(SeatedEnv):
    """The learner has seat 0 and agents have all others. Between calls, each game waits or is over.

    A game can be over before the learner's first move. Its next step then ignores the action and
    reports the ending, so that the learner still gets its payoff.
    """

    render_mode: str | None = fixed()
    _fills_all_seats = True

    def _count_steps(self, max_episode_steps: int | None = None) -> None:
        limit = _NO_LIMIT if max_episode_steps is None else max_episode_steps
        self._max_steps = check_int("max_episode_steps", limit, 1, _NO_LIMIT)
        self._steps = np.zeros(len(self._games), np.int64)  # the learner's, in each game
        self._has_warned = False

    def _reset_games(self, series: Array, is_reseeded: Array, options: Sequence[Any]) -> None:
        """Restart every game with its options. Where `is_reseeded`, it starts a new series."""
        games = self._games
        options = [checked_options(each, DEAL_OPTIONS + LINEUP_OPTIONS) for each in options]
        keys = fold_in(np.where(is_reseeded, series, games.series), games.episodes * ~is_reseeded)
        deals = [
            deal_from_options(self.settings, *pair) for pair in zip(options, keys, strict=True)
        ]
        if any(deals) and len(games.tables) > 1:
            raise ValueError("a chosen deal needs an environment with one table")
        roles, *others = ({n: each[n] for n in LINEUP_OPTIONS if n in each} for each in options)
        if any(other != roles for other in others):
            raise ValueError("opponents and partner are for all games: give each the same")
        if roles:
            self._choose(**roles)
        self._guard.begin_changes()
        games.start_series(np.flatnonzero(is_reseeded), series[is_reseeded])
        self._restart(games.all, deals)

    def _restart(self, indices: Array, deals: Sequence[Any] = ()) -> None:
        self._guard.begin_changes()
        self._games.deal_next(indices)
        for index, deal in enumerate(deals):
            if deal:
                self._games.set_up(index, deal)
        self._steps[indices] = 0
        self._games.advance(indices)

    def _step_games(self, actions: Any) -> Outcome:
        """Play the learner's actions, then the agents' replies. Finished games stay finished."""
        games = self._games
        live, actions = games.all, as_actions(actions, len(games))
        if self.illegal_action == "raise" or self._max_steps != _NO_LIMIT:
            live = (~games.over & (self._steps < self._max_steps)).nonzero()[0]
            actions = actions[live]
        if self.illegal_action == "raise":
            games.check(live, actions, FORFEIT_HINT)
        self._guard.begin_changes()
        games.play(live, actions)
        games.advance()
        paid, flags = np.empty((2, len(games))), np.empty((3, len(games)), bool)
        limits = self._steps, self._max_steps, self._trio_reward
        _end_step(games.records, games.notes, *limits, paid, flags)
        return Outcome(paid[0], paid[1], flags[0], flags[1], flags[2])

    def _warn_of_forfeit(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                "an illegal action forfeited a game of Trio. Choose among action_masks(), as "
                "MaskablePPO does, or give RecurrentPPO the MaskedLstmPolicy of "
                "trio_env.toolkits.sb3. Pass illegal_action='raise' to be stopped. Later forfeits "
                "show only in info.",
                stacklevel=3,
            )

    def _observe_games(self, indices: Array | None = None) -> dict[str, Array]:
        indices = self._games.all if indices is None else indices
        seen, masks = self._games.observe(self.inputs, indices, LEARNER)
        return {"observation": seen, "action_mask": masks}

    def _view(self, index: int) -> View:
        with self._guard.reading():
            return self._games.view(index, LEARNER)

    def action_masks(self) -> Array:
        """Get the learner's legal actions, as MaskablePPO asks for them.

        Returns:
            A boolean array of shape `[games, 35]`.

        Raises:
            RuntimeError: Before the first reset.
        """
        with self._guard.reading():
            return masks_of(self._games.views(self._games.all, LEARNER)).astype(bool)

    def state(self) -> Array:
        """Get the whole truth of every game, hidden cards included, for a centralised critic.

        Returns:
            A float32 array with a row for each game. `STATE_LAYOUT` names its parts.

        Raises:
            RuntimeError: Before the first reset.
        """
        with self._guard.reading():
            return encode_states(self._games.records)

    def _call_for_each(
        self, name: str, indices: Sequence[int], args: Any, kwargs: Any
    ) -> list[Any]:
        """What a vector of single environments would answer if each were called."""
        check_choice("the method", name, ("action_masks", "state", *_SETTERS))
        if name not in _SETTERS:
            return list(getattr(self, name)(*args, **kwargs)[list(indices)])
        if set(indices) != set(range(len(self._games))):
            raise ValueError(f"{name} is for all games, so it takes no indices")
        return [getattr(self, name)(*args, **kwargs)] * len(indices)
