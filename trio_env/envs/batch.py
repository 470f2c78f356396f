"""`BatchEnv`: many games of one table in one compiled call."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.copying import prefetch
from trio_env._native.structs import Array, Struct, struct, zeroed
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_int
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.deal import DECK, shuffle
from trio_env.engine.rules import forfeit, payoff, side_of
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS, NOBODY, OVER, RULES, TRUNCATED, rules_of
from trio_env.engine.streams import fold_in
from trio_env.envs.base import BaseEnv
from trio_env.envs.guard import StepGuard
from trio_env.envs.recycling import Recycler
from trio_env.games.agent_seats import agents_key, movers_views
from trio_env.games.determinization import games_that_fit
from trio_env.games.many import Games, as_actions
from trio_env.games.refusal import FORFEIT_HINT
from trio_env.games.series import series_of
from trio_env.knowledge.belief import Reading, hints_for
from trio_env.knowledge.tracking import VIEW, fill_view, play, start_game, write_mask
from trio_env.knowledge.view import View, check_view
from trio_env.observation.encoders import write_observation
from trio_env.observation.inputs import Observation
from trio_env.observation.layout import LAYOUTS
from trio_env.observation.truth import encode_states
from trio_env.observation.views import Memories, Views

_RESTART, _STAY = -1, -2  # the actions with which `reset` asks for a new game, or for none
_GAMES_AT_ONCE = 1024  # enough for like views to meet in the solver's blocks; more leave the cache
_SCRATCH = struct(rules=RULES, deck=DECK)  # one for each thread
_NO_ROWS = np.zeros(0, LAYOUTS["recall"]._struct)


class BatchStep(NamedTuple):
    """New arrays on every call. A game that just ended shows the start of its next game."""

    observation: Array  # [games, size] float32, for the seat on move
    action_mask: Array  # [games, 35] int8
    player: Array  # [games]: the seat on move
    rewards: Array  # [games, players] float32, of the move just made
    terminated: Array  # [games] bool
    truncated: Array  # [games] bool


@compiled
def _restart(game: Struct, rules: Struct, deck: Struct, key: Any) -> None:
    shuffle(deck, rules, key)
    start_game(game, rules, deck)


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
    scratch: Array,
    views: Array,
    games: Array,
    series: Array,
    episodes: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    takers: Array,
    players: Array,
    payoffs: Array,
    terminated: Array,
    truncated: Array,
) -> None:
    """`masks` come in as they were after the last step.

    If `observations` is empty, the movers' views are left in `views` instead.
    """
    rules, deck, is_plain = scratch[0].rules, scratch[0].deck, len(observations) > 0
    for index in range(start, stop):
        game, action = games[index], actions[index]
        public = game.state.public
        # The learner's work has pushed all this out of the caches. Fetching a row at once stalls.
        coming = min(index + 1, stop - 1)
        _prefetch_game(games[coming])
        if is_plain:
            prefetch(observations[coming], 0, 3)
        takers[index] = NOBODY
        if action >= 0:
            side = side_of(public.rules, public.player)
            trios = public.trios[side]
            if masks[index, action]:
                play(game, action)
            else:
                forfeit(public)
            if public.trios[side] != trios:
                takers[index] = side
            if public.phase == OVER:
                truncated[index] = public.ending == TRUNCATED
                terminated[index] = public.ending != TRUNCATED
                for seat in range(public.rules.num_players):
                    payoffs[index, seat] = payoff(public, seat)
        if action == _RESTART or public.phase == OVER:
            _restart(game, rules, deck, fold_in(series[index], episodes[index]))
            episodes[index] += 1
        players[index] = public.player
        if is_plain:
            prefetch(observations[coming], 1, 3)
        view = views[0 if is_plain else index - start]
        fill_view(view, game, public.player)
        write_mask(view, masks[index])
        if is_plain:
            prefetch(observations[coming], 2, 3)
            write_observation(view, observations[index])


class BatchEnv(BaseEnv):
    """`num_games` games, each waiting for the seat on move. Finished games restart by themselves.

    Game `i` plays the same deals for a seed whatever `num_games` and `threads` are.
    """

    num_games: int = fixed()
    threads: int = fixed()

    def __init__(
        self,
        num_games: int,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: Observation = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "raise",
        threads: int = 1,
        *,
        trio_reward: float = 0.0,
    ) -> None:
        settings = Settings(num_players, mode, teams, max_turns)
        self._set_up(settings, observation, trio_reward, illegal_action)
        self.threads = check_int("threads", threads, 1, 256)
        self._scratch = np.zeros((self.threads, 1), _SCRATCH)
        self._scratch["rules"] = rules_of(self.settings)
        self._forfeits = illegal_action == "forfeit"
        self._games = Games(num_games, [self.settings])
        self.num_games = len(self._games)
        self._make_views()
        self._observations = Recycler(self.num_games * self.layout.size)
        self._guard = StepGuard()
        self._series = series_of(None, self.num_games)
        self._payoffs = np.zeros((self.num_games, self.settings.num_players), np.float32)
        self._episodes = np.zeros(self.num_games, np.int64)
        self._masks = np.zeros((self.num_games, NUM_ACTIONS), np.int8)

    def _make_views(self) -> None:
        """Each thread's working memory."""
        threads, is_plain = len(self._scratch), self.inputs.is_plain
        count = 1 if is_plain else min(math.ceil(self.num_games / threads), _GAMES_AT_ONCE)
        self._views = [zeroed(count, VIEW) for _ in range(threads)]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_views": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled dtype is a new object, which slows every compiled call.
        self.__dict__.update(state, _scratch=state["_scratch"].view(_SCRATCH))
        self._make_views()

    def reset(
        self, seed: int | None = None, *, view: View | None = None, reading: Reading = False
    ) -> BatchStep:
        """Start every game anew. Without a seed, an earlier seed's deals go on.

        With `view`, each starts where that view is, on its own draw of the hidden cards.
        `reading` is that of `belief`.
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
            self._games.memories = Memories(self.num_games * MAX_SEATS, view)
            if view is None:
                return self._run(np.full(self.num_games, _RESTART))
            key = fold_in(self._series[0], self._episodes[0])
            self._games.records = games_that_fit(view, self.num_games, int(key), reading)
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
        """Play one action in every game. If one is refused, no game changes."""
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
        """What the seat on move knows in each game. This is what `BatchAgent.act_batch` takes."""
        with self._guard.reading():
            agent_keys = agents_key(fold_in(self._series, self._episodes - 1))
            return movers_views(self._games, self._games.all, agent_keys)

    def state(self) -> Array:
        """The whole truth of every game, laid out as `STATE_LAYOUT`."""
        with self._guard.reading():
            return encode_states(self._games.records)

    def _rewards(self, takers: Array) -> Array:
        """`takers` has the side that took a trio in each game, or NOBODY."""
        if not self._trio_reward:
            return self.payoffs
        sides = self.settings.num_sides
        took = takers[:, None] == np.arange(self.settings.num_players) % sides
        shares = np.where(took, 1.0, -1 / (sides - 1)) * (takers != NOBODY)[:, None]
        return (self._payoffs + self._trio_reward * shares).astype(np.float32)

    def _run(self, actions: Array) -> BatchStep:
        count, threads, games = self.num_games, len(self._scratch), self._games
        observations = self._observations.empty().reshape(count, -1)
        is_plain = self.inputs.is_plain
        rows = np.frombuffer(observations, self.layout._struct) if is_plain else _NO_ROWS
        takers, players = np.empty(count, np.int64), np.empty(count, np.int64)
        self._payoffs = np.zeros(self._payoffs.shape, np.float32)
        endings = np.zeros(count, bool), np.zeros(count, bool)
        arguments: list[Any] = [games.records, self._series, self._episodes, actions, rows]
        arguments += [self._masks, takers, players, self._payoffs, *endings]

        def run_part(part: int) -> None:
            first, last = count * part // threads, count * (part + 1) // threads
            views = self._views[part]
            if is_plain:
                _step(first, last, self._scratch[part], views, *arguments)
                return
            for start in range(first, last, len(views)):
                stop = min(start + len(views), last)
                _step(start, stop, self._scratch[part], views, *arguments)
                seen = games.to_encode(games.all[start:stop], views[: stop - start])
                self.inputs.write(seen, observations[start:stop])

        if threads == 1:
            run_part(0)
        else:
            # No thread outlives the call, so the environment can be copied, pickled and forked.
            with ThreadPoolExecutor(threads - 1) as pool:
                others = pool.map(run_part, range(1, threads))
                run_part(0)
                list(others)
        return BatchStep(observations, self._masks.copy(), players, self._rewards(takers), *endings)
