"""`BatchEnv`: many games of one table in one compiled call."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from trio_env.compiling import compiled, kernel
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.deal import DECK, shuffle
from trio_env.engine.rules import forfeit, payoff
from trio_env.engine.settings import Settings, check_choice, check_whole
from trio_env.engine.state import OVER, TRUNCATED, rules_of
from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.engine.structs import Array, Struct
from trio_env.envs.aec import NotResetError
from trio_env.envs.recycling import Recycler
from trio_env.games.many import Games, as_actions
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.knowledge.tracking import VIEW, fill_view, may_play, play, start_game, write_mask
from trio_env.observation.encoders import write_observation
from trio_env.observation.layout import observation_layout
from trio_env.observation.truth import encode_states

_RESTART = -1  # the action with which `reset` asks the kernel for a new game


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


@kernel
def _step(
    games: Array,
    lanes: Array,
    episodes: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    players: Array,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    rules: Array,
) -> None:
    views, decks = np.zeros(1, VIEW), np.zeros(1, DECK)
    view = views[0]
    for index in range(len(games)):
        game, action = games[index], actions[index]
        public = game.state.public
        if action != _RESTART:
            if may_play(game, action):
                play(game, action)
            else:
                forfeit(public)
            if public.phase == OVER:
                truncated[index] = public.ending == TRUNCATED
                terminated[index] = public.ending != TRUNCATED
                for seat in range(public.rules.num_players):
                    rewards[index, seat] = payoff(public, seat)
        if action == _RESTART or public.phase == OVER:
            _restart(game, rules[0], decks[0], branch(lanes[index], episodes[index]))
            episodes[index] += 1
        players[index] = public.player
        fill_view(view, game, public.player)
        write_observation(view, observations[index])
        write_mask(view, masks[index])


class BatchEnv:
    """`num_games` games, each waiting for the seat on move. Finished games restart by themselves.

    Game `i` plays the same deals for a seed whatever `num_games` and `threads` are.
    """

    def __init__(
        self,
        num_games: int,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        observation: str = "recall",
        max_turns: int = 10_000,
        illegal_action: str = "raise",
        threads: int = 1,
    ) -> None:
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        self.settings = Settings(num_players, mode, teams, max_turns)
        self.layout = observation_layout(observation)
        self._threads = check_whole("threads", threads, 1, 256)
        self._forfeits = illegal_action == "forfeit"
        self._games = Games(num_games, [self.settings])
        self.num_games = len(self._games)
        self._observations = Recycler(self.num_games * self.layout.size)
        self._lanes: Array | None = None
        self._episodes = np.zeros(self.num_games, np.int64)

    def reset(self, seed: int | None = None) -> BatchStep:
        """Start every game anew. Without a seed, an earlier seed's deals go on."""
        if seed is not None or self._lanes is None:
            self._lanes = branch(root_key(seed, Purpose.PLAY), self._games.all)
            self._episodes[:] = 0
        return self._run(np.full(self.num_games, _RESTART))

    def step(self, actions: Any) -> BatchStep:
        """Play one action in every game. If one is refused, no game changes."""
        self._check_started()
        actions = as_actions(actions, self.num_games)
        if not self._forfeits:
            self._games.check(self._games.all, actions)
        return self._run(actions)

    def state(self) -> Array:
        """The whole truth of every game, laid out as `STATE_LAYOUT`."""
        self._check_started()
        return encode_states(self._games.records)

    def _check_started(self) -> None:
        if self._lanes is None:
            raise NotResetError

    def _run(self, actions: Array) -> BatchStep:
        count = self.num_games
        now = BatchStep(
            self._observations.empty().reshape(count, self.layout.size),
            np.empty((count, NUM_ACTIONS), np.int8),
            np.empty(count, np.int64),
            np.zeros((count, self.settings.num_players), np.float32),
            np.zeros(count, bool),
            np.zeros(count, bool),
        )
        observations = now.observation.reshape(-1).view(self.layout._struct)
        per_game: list[Any] = [self._games.records, self._lanes, self._episodes, actions]
        per_game += [observations, *now[1:]]

        def run_part(part: int) -> None:
            rows = slice(count * part // self._threads, count * (part + 1) // self._threads)
            arguments = [*(array[rows] for array in per_game), rules_of(self.settings)]
            _step(*arguments)

        if self._threads == 1:
            run_part(0)
        else:
            # No thread outlives the call, so the environment can be copied, pickled and forked.
            with ThreadPoolExecutor(self._threads - 1) as pool:
                others = pool.map(run_part, range(1, self._threads))
                run_part(0)
                list(others)
        return now
