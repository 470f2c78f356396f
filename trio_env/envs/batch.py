"""`BatchEnv`: many games of one table in one compiled call."""

from typing import Any, NamedTuple

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import prefetch
from trio_env._native.structs import Array, Struct
from trio_env._util.attributes import fixed
from trio_env._util.threads import share, threads_worth
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.rules import forfeit, payoff, side_of
from trio_env.engine.settings import Settings, as_settings
from trio_env.engine.state import MAX_SEATS, OVER, TRUNCATED
from trio_env.engine.streams import fold_in
from trio_env.envs.base import BaseEnv
from trio_env.envs.buffer_pool import BufferPool
from trio_env.envs.guard import StepGuard
from trio_env.games.determinization import games_that_fit
from trio_env.games.many import WORK, Games, as_actions, deal_game, play_and_log, refill_view
from trio_env.games.refusal import FORFEIT_HINT
from trio_env.games.rewards import pay
from trio_env.games.series import series_of
from trio_env.knowledge.belief import Reading, hints_for
from trio_env.knowledge.tracking import write_mask
from trio_env.knowledge.view import View, check_view
from trio_env.observation.encoders import write_observation
from trio_env.observation.inputs import Observation
from trio_env.observation.layout import LAYOUTS
from trio_env.observation.memories import Memories
from trio_env.observation.truth import encode_states
from trio_env.observation.views import Views

_RESTART, _STAY = -1, -2  # the actions with which `reset` asks for a new game, or for none
_NO_ROWS = np.zeros(0, LAYOUTS["recall"]._struct)


class BatchStep(NamedTuple):
    """What a `BatchEnv` returns. The arrays are new on every call.

    A game that has just ended shows its last rewards together with the start of its next game.

    Attributes:
        observation: `[games, size]` float32, for the seat on move.
        action_mask: `[games, 35]` int8, with 1 for each legal action.
        player: `[games]`, the seat on move.
        rewards: `[games, players]` float32, for the move just made.
        terminated: `[games]`, whether that move ended the game by a win, a draw or a forfeit.
        truncated: `[games]`, whether it ended the game by reaching `max_turns`.
    """

    observation: Array
    action_mask: Array
    player: Array
    rewards: Array
    terminated: Array
    truncated: Array


@compiled
def _prefetch_game(game: Struct) -> None:
    """What every step reads, which leaves out the teams' knowledge."""
    prefetch(game.state)
    prefetch(game.recall)
    for seat in range(0, MAX_SEATS, 2):
        prefetch(game.own_hands[seat])


@kernel
def _all_allowed(masks: Array, actions: Array) -> bool:
    allowed = 0
    for index in range(len(actions)):
        allowed += masks[index, actions[index]]
    return allowed == len(actions)


@kernel
def _step(
    start: int,
    stop: int,
    work: Array,
    rules: Array,
    games: Array,
    notes: Array,
    blocks: Array,
    last_blocks: Array,
    first_place: int,
    series: Array,
    episodes: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    trio_reward: float,
    players: Array,
    rewards: Array,
    payoffs: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    """`masks` come in as they were after the last step.

    If `observations` is empty, the caller writes them and the masks.
    """
    view, deck, is_plain = work[0].views[0], work[0].deck, len(observations) > 0
    for index in range(start, stop):
        game, action = games[index], actions[index]
        public = game.state.public
        # The learner's work has pushed all this out of the caches. Fetching a row at once stalls.
        coming = min(index + 1, stop - 1)
        _prefetch_game(games[coming])
        prefetch(notes[coming])
        if is_plain:
            prefetch(observations[coming], 0, 3)
        if action >= 0:
            side = side_of(public.rules, public.player)
            trios = public.trios[side]
            if masks[index, action]:
                play_and_log(game, action, index, blocks, last_blocks, first_place)
            else:
                forfeit(public)
            if public.trios[side] != trios or public.phase == OVER:
                for seat in range(public.rules.num_players):
                    rewards[index, seat] = pay(public, seat, trio_reward, notes[index].paid_leads)
                    payoffs[index, seat] = payoff(public, seat)
            if public.phase == OVER:
                truncated[index] = public.ending == TRUNCATED
                terminated[index] = public.ending != TRUNCATED
        if action == _RESTART or public.phase == OVER:
            deal_game(game, notes[index], rules[0], deck, fold_in(series[index], episodes[index]))
            episodes[index] += 1
        players[index] = public.player
        if is_plain:
            prefetch(observations[coming], 1, 3)
            refill_view(view, game, public.player)
            write_mask(view, masks[index])
            prefetch(observations[coming], 2, 3)
            write_observation(view, observations[index])


class BatchEnv(BaseEnv):
    """Many games of one table, stepped in one compiled call. You play the seat on move in each.

    Finished games restart by themselves. For a given seed, game `i` plays the same deals whatever
    `num_games` and `threads` are.

    Args:
        num_games: The number of games, up to 1,000,000.
        num_players: The number of players: 3 (the default) to 6, or 2 to 5 in the mode `"nana"`.
        mode: `"simple"` (the default), `"spicy"` or `"nana"`. The mode decides which trios win.
        teams: True if partners play together. It needs 4 or 6 players, and a mode other than
            `"nana"`.
        observation: What the learner sees: `"table"`, `"recall"`, `"belief"`, `"odds"`, or any
            other name or entry of `INPUTS`.
        max_turns: The number of turns after which a game is truncated: 10,000, or that of `table`.
        illegal_action: `"raise"` refuses an action that the mask forbids. With `"forfeit"`, it ends
            the game and its side loses.
        threads: The most threads that share a step. A small batch uses fewer.
        table: A `Settings`, or a table's name such as `"spicy-4"` or `"easy"`, in place of
            `num_players`, `mode` and `teams`.
        trio_reward: What each trio pays to its taker's side, from 0 to 1,000. The other sides share
            the cost.

    Raises:
        ValueError: If an argument is out of range or contradicts `table`, or if there is no such
            table.
    """

    num_games: int = fixed()
    threads: int = fixed()

    def __init__(
        self,
        num_games: int,
        num_players: int | None = None,
        mode: str | None = None,
        teams: bool | None = None,
        observation: Observation = "recall",
        max_turns: int | None = None,
        illegal_action: str = "raise",
        threads: int = 1,
        *,
        table: Settings | str | None = None,
        trio_reward: float = 0.0,
    ) -> None:
        settings = as_settings(
            table, num_players=num_players, mode=mode, teams=teams, max_turns=max_turns
        )
        self._set_up(settings, observation, trio_reward, illegal_action)
        self._forfeits = illegal_action == "forfeit"
        self._games = Games(num_games, [self.settings], threads)
        self.num_games, self.threads = len(self._games), self._games.threads
        self._observations = BufferPool(self.num_games * self.layout.size)
        self._guard = StepGuard()
        self._series = series_of(None, self.num_games)
        self._payoffs = np.zeros((self.num_games, self.settings.num_players), np.float32)
        self._episodes = np.zeros(self.num_games, np.int64)
        self._masks = np.zeros((self.num_games, NUM_ACTIONS), np.int8)

    def reset(
        self, seed: int | None = None, *, view: View | None = None, reading: Reading = False
    ) -> BatchStep:
        """Start every game anew.

        Args:
            seed: A whole number from 0 up, which starts a series of deals for each game. With
                None, each series goes on to its next deal.
            view: A position. Every game then starts there, on its own draw of the hidden cards.
            reading: With `view`, whether the draws also weigh what the others chose, as in
                `belief`.

        Returns:
            The first observations, with rewards of 0.

        Raises:
            ValueError: If the view is of another table or of a finished game, or if `reading` is
                given without a view.
        """
        if view is not None:
            self._check_fits(check_view(view))
            hints_for(view, reading)  # a bad one is refused before any game changes
        elif reading:
            raise ValueError("reading weighs the draws from a position, so it needs a view")
        with self._guard.resetting():
            if seed is not None:
                self._series = series_of(seed, self.num_games)
                self._episodes[:] = 0
            self._guard.begin_changes()
            if view is None:
                self._games.memories = Memories(self.num_games)  # lets earlier agents go
                return self._run(np.full(self.num_games, _RESTART))
            keys = fold_in(self._series, self._episodes)
            records = games_that_fit(view, self.num_games, int(keys[0]), reading)
            self._games.start_at(view, records, keys)
            self._episodes += 1
            return self._run(np.full(self.num_games, _STAY))

    def _check_fits(self, view: View) -> None:
        if view.settings.name != self.settings.name:
            raise ValueError(
                f"the view is of {view.settings.name}, and this batch of {self.settings.name}"
            )
        if view.phase == "over":
            raise ValueError("the view's game is over, so there is nothing to play from it")

    def step(self, actions: Any) -> BatchStep:
        """Play one move in every game.

        Args:
            actions: A list or an integer array with one action for each game.

        Returns:
            The rewards of these moves, and what the next seats on move see.

        Raises:
            ValueError: If an action is refused. No game changes then.
            RuntimeError: Before the first reset.
        """
        with self._guard.stepping():
            actions = as_actions(actions, self.num_games)
            if not self._forfeits and not _all_allowed(self._masks, actions):
                self._games.check(self._games.all, actions, FORFEIT_HINT)
            self._guard.begin_changes()
            return self._run(actions)

    @property
    def payoffs(self) -> Array:
        """The last step's `rewards` without those for trios."""
        return self._payoffs.copy()

    def views(self) -> Views:
        """Get what the seat on move knows in each game, with the game's history.

        Returns:
            The `Views` that `BatchAgent.act_batch` takes. Later steps do not change them.

        Raises:
            RuntimeError: Before the first reset.
        """
        with self._guard.reading():
            return self._games.batch_of(self._games.all)

    def state(self) -> Array:
        """Get the whole truth of every game, hidden cards included, for a centralised critic.

        Returns:
            A float32 array with a row for each game. `STATE_LAYOUT` names its parts.

        Raises:
            RuntimeError: Before the first reset.
        """
        with self._guard.reading():
            return encode_states(self._games.records)

    def _run(self, actions: Array) -> BatchStep:
        count, games = self.num_games, self._games
        observations = self._observations.empty().reshape(count, -1)
        is_plain = self.inputs.is_plain
        rows = np.frombuffer(observations, self.layout._struct) if is_plain else _NO_ROWS
        players, rewards = np.empty(count, np.int64), np.zeros(self._payoffs.shape, np.float32)
        self._payoffs = np.zeros(self._payoffs.shape, np.float32)
        endings = np.zeros(count, bool), np.zeros(count, bool)
        log, place = games.log, games.log.begin_move(games.records)
        arguments: list[Any] = [games.rules, games.records, games.notes, log.blocks]
        arguments += [log.last_blocks, place, self._series, self._episodes, actions, rows]
        arguments += [self._masks, self._trio_reward, players, rewards, self._payoffs, *endings]

        def step(part: slice) -> None:
            _step(part.start, part.stop, WORK.array, *arguments)

        share(step, count, threads_worth(count, self.threads, "light"))
        if not is_plain:
            self._masks = games.observe(self.inputs, games.all, None, observations)[1]
        return BatchStep(observations, self._masks.copy(), players, rewards, *endings)
