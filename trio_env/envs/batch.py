"""`BatchEnv`: many games of one table in one compiled call."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from trio_env.compiling import compiled, lean_kernel
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.copying import prefetch_next
from trio_env.engine.deal import DECK, shuffle
from trio_env.engine.rules import forfeit, payoff
from trio_env.engine.settings import Settings, check_choice, check_whole
from trio_env.engine.state import OVER, RULES, TRUNCATED, rules_of
from trio_env.engine.streams import Purpose, branch, root_key
from trio_env.engine.structs import Array, Struct, struct
from trio_env.envs.aec import NotResetError
from trio_env.envs.recycling import Recycler
from trio_env.games.many import Games, as_actions
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.knowledge.tracking import VIEW, fill_view, play, prefetch_game, start_game, write_mask
from trio_env.observation.encoders import write_observation
from trio_env.observation.layout import observation_layout
from trio_env.observation.truth import encode_states

_RESTART = -1  # the action with which `reset` asks the kernel for a new game
_SCRATCH = struct(rules=RULES, deck=DECK, mover=VIEW)  # one for each thread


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


@lean_kernel
def _all_allowed(masks: Array, actions: Array) -> bool:
    allowed = 0
    for index in range(len(actions)):
        allowed += masks[index, actions[index]]
    return allowed == len(actions)


@lean_kernel
def _step(
    start: int,
    stop: int,
    scratch: Array,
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
) -> None:
    """`masks` come in as they were after the last step."""
    rules, deck, view = scratch[0].rules, scratch[0].deck, scratch[0].mover
    for index in range(start, stop):
        game, action, row = games[index], actions[index], observations[index]
        public = game.state.public
        prefetch_game(games[min(index + 1, stop - 1)])
        prefetch_next(row, 0)
        if action != _RESTART:
            if masks[index, action]:
                play(game, action)
            else:
                forfeit(public)
            if public.phase == OVER:
                truncated[index] = public.ending == TRUNCATED
                terminated[index] = public.ending != TRUNCATED
                for seat in range(public.rules.num_players):
                    rewards[index, seat] = payoff(public, seat)
        if action == _RESTART or public.phase == OVER:
            _restart(game, rules, deck, branch(lanes[index], episodes[index]))
            episodes[index] += 1
        players[index] = public.player
        prefetch_next(row, 1)  # the encoder fetches the rest
        fill_view(view, game, public.player)
        write_mask(view, masks[index])
        write_observation(view, row)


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
        self._scratch = np.zeros((check_whole("threads", threads, 1, 256), 1), _SCRATCH)
        self._scratch["rules"] = rules_of(self.settings)
        self._forfeits = illegal_action == "forfeit"
        self._games = Games(num_games, [self.settings])
        self.num_games = len(self._games)
        self._observations = Recycler(self.num_games * self.layout.size)
        self._lanes: Array | None = None
        self._episodes = np.zeros(self.num_games, np.int64)
        self._masks = np.zeros((self.num_games, NUM_ACTIONS), np.int8)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled dtype is a new object, which slows every compiled call.
        self.__dict__.update(state, _scratch=state["_scratch"].view(_SCRATCH))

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
        if not self._forfeits and not _all_allowed(self._masks, actions):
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
        count, threads = self.num_games, len(self._scratch)
        flat, players = self._observations.empty(), np.empty(count, np.int64)
        rewards = np.zeros((count, self.settings.num_players), np.float32)
        outcomes = (players, rewards, np.zeros(count, bool), np.zeros(count, bool))
        arguments: list[Any] = [self._games.records, self._lanes, self._episodes, actions]
        arguments += [np.frombuffer(flat, self.layout._struct), self._masks, *outcomes]

        def run_part(part: int) -> None:
            start, stop = count * part // threads, count * (part + 1) // threads
            _step(start, stop, self._scratch[part], *arguments)

        if threads == 1:
            run_part(0)
        else:
            # No thread outlives the call, so the environment can be copied, pickled and forked.
            with ThreadPoolExecutor(threads - 1) as pool:
                others = pool.map(run_part, range(1, threads))
                run_part(0)
                list(others)
        return BatchStep(flat.reshape(count, -1), self._masks.copy(), *outcomes)
