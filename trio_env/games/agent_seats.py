"""`AgentSeats`: agents in the seats of many games."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.agents.base import Agent, BatchAgent, check_table, plays_in_batches
from trio_env.engine.actions import as_action
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS, OVER
from trio_env.engine.streams import fold_in
from trio_env.games.many import Games, as_actions, first_illegal
from trio_env.games.refusal import explain_refusal
from trio_env.observation.views import ROW_KEYS, Views

OPEN = -1  # a seat that the caller plays
_AGENTS_BRANCH = 100  # of a deal's key, whose first 37 branches shuffle


class AgentError(RuntimeError, ValueError):
    """An agent raised or moved illegally. Its game is as it was before that move."""

    def __init__(self, agent: int, game: int, move: int, cause: str, name: str) -> None:
        super().__init__(agent, game, move, cause, name)
        self.agent, self.game, self.move, self.cause, self.name = agent, game, move, cause, name

    def __str__(self) -> str:
        return f"agent {self.name!r} failed at move {self.move} of game {self.game}: {self.cause}"


class OnePerSeat:
    """An agent that may keep state, of which each seat of each game gets its own instance."""

    def __init__(self, make: Callable[[int], Agent], sample: Agent) -> None:
        self.make, self.sample = make, sample  # `make` takes a seed
        self.instances: dict[tuple[int, int], Agent] = {}  # by game and seat


def agents_key(deal_keys: Array) -> Array:
    """The `agent_keys` of the games that are dealt from these keys."""
    return np.asarray(fold_in(deal_keys, _AGENTS_BRANCH))


@kernel
def _write_row_keys(games: Array, indices: Array, agent_keys: Array, row_keys: Array) -> None:
    for row in range(len(indices)):
        index, keys = indices[row], row_keys[row]
        public = games[index].state.public
        keys.game_key = fold_in(agent_keys[index], public.player)
        moves_key = fold_in(keys.game_key, 1 << 32)
        keys.move_key = fold_in(moves_key, public.moves_made[public.player])
        keys.slot = index * MAX_SEATS + public.player


def movers_views(
    games: Games, indices: Array, agent_keys: Array, with_history: bool = False
) -> Views:
    row_keys = np.empty(len(indices), ROW_KEYS)
    _write_row_keys(games.records, indices, agent_keys, row_keys)
    events = games.histories(indices) if with_history else None
    return Views(games.views(indices), row_keys, games.memories, events)


@kernel
def _find_movers(games: Array, agent_of: Array, indices: Array, movers: Array) -> int:
    """List the games in which an agent is on move, and that agent. Return how many there are."""
    count = 0
    for index in range(len(games)):
        public = games[index].state.public
        if public.phase != OVER and agent_of[index, public.player] != OPEN:
            indices[count], movers[count] = index, agent_of[index, public.player]
            count += 1
    return count


class AgentSeats:
    """A `BatchAgent` draws from each game's own key, so a game goes the same way in any batch.

    Any other agent is asked one view at a time.
    """

    def __init__(
        self,
        count: int,
        tables: Sequence[Settings],
        agents: Sequence[Agent],
        keep_history: bool = False,
    ) -> None:
        self.games = Games(count, tables, keep_history)
        self.agents: list[Any] = []  # None where one has been removed
        self.agent_of = np.full((count, MAX_SEATS), OPEN)  # an index into `agents`, or OPEN
        self.agent_keys = np.zeros(count, np.uint64)
        self._names: dict[int, str] = {}
        self._first_seats: dict[int, tuple[int, int] | None] = {}  # None: it has been warned of
        for agent in agents:
            self.check_tables(self.add(agent, str(getattr(agent, "name", type(agent).__name__))))

    def add(self, agent: Agent | OnePerSeat, name: str) -> int:
        """Return the number by which `agent_of` seats it."""
        if not plays_in_batches(agent) or agent.reads_history:
            self.games.keep_history()
        number = next((n for n, one in enumerate(self.agents) if one is None), len(self.agents))
        self.agents[number : number + 1] = [agent]
        self._names[number] = name
        return number

    def remove(self, number: int) -> None:
        self.agents[number] = None
        self._first_seats.pop(number, None)
        self.games.memories.keep_only(self.agents)

    def check_tables(self, number: int, teams_only: bool = False) -> None:
        agent = self.agents[number]
        for table in self.games.tables:
            if table.teams or not teams_only:
                check_table(agent.sample if isinstance(agent, OnePerSeat) else agent, table)

    def renew_instances(self, indices: Array) -> None:
        """Give these games new instances, so that their seeds decide all that happens in them."""
        games = set(indices.tolist())
        for agent in self.agents:
            if isinstance(agent, OnePerSeat):
                agent.instances = {
                    at: one for at, one in agent.instances.items() if at[0] not in games
                }

    def step(self) -> tuple[Array, Array]:
        """Make one move in each game where an agent is on move; return those games and moves."""
        indices, movers = np.empty((2, len(self.games)), np.int64)
        count = _find_movers(self.games.records, self.agent_of, indices, movers)
        indices, movers, actions = indices[:count], movers[:count], np.empty(count, np.int64)
        if not count:
            return indices, actions
        for number in np.bincount(movers).nonzero()[0].tolist():
            agent, rows = self.agents[number], movers == number
            if plays_in_batches(agent):
                actions[rows] = self._ask_for_many(agent, number, indices[rows])
            else:
                actions[rows] = [self._ask(number, index) for index in indices[rows].tolist()]
        if (row := first_illegal(self.games.records, indices, actions)) >= 0:
            cause = explain_refusal(self.games.bare_view(indices[row]), int(actions[row]))
            raise self._failure(int(movers[row]), int(indices[row]), cause)
        self.games.play(indices, actions)
        return indices, actions

    def advance(self) -> None:
        """Play until every game is over or waits for an open seat."""
        while len(self.step()[0]):
            pass

    def _ask_for_many(self, agent: BatchAgent, number: int, indices: Array) -> Array:
        views = movers_views(self.games, indices, self.agent_keys, agent.reads_history)
        try:
            return as_actions(agent.act_batch(views), len(indices), "row")
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise self._failure(number, int(indices[0]), cause) from error

    def _ask(self, number: int, index: int) -> int:
        view, agent = self.games.view(index), self.agents[number]
        try:
            asked = (
                self._instance(agent, index, view.seat) if isinstance(agent, OnePerSeat) else agent
            )
            action = as_action(asked.act(view))
        except (Exception, SystemExit) as error:
            raise self._failure(number, index, f"{type(error).__name__}: {error}") from error
        if asked is agent:
            self._warn_if_shared(number, (index, view.seat))
        return action

    def _instance(self, agent: OnePerSeat, index: int, seat: int) -> Agent:
        if (index, seat) not in agent.instances:
            # 31 bits, since many generators take no larger seed. The seats' keys are below this.
            seed = int(fold_in(self.agent_keys[index], MAX_SEATS + seat)) >> 33
            agent.instances[index, seat] = agent.make(seed)
        return agent.instances[index, seat]

    def _warn_if_shared(self, number: int, seat: tuple[int, int]) -> None:
        agent = self.agents[number]
        if self._first_seats.setdefault(number, seat) in (None, seat):
            return
        has_state = getattr(agent, "__dict__", None) or getattr(agent, "__slots__", None)
        if has_state and not getattr(agent, "shareable", False):
            self._first_seats[number] = None
            warnings.warn(
                f"one {self._names[number]} object plays several seats or games, so anything that "
                "it remembers is mixed up. For an instance in each seat, pass its class, a "
                "function that makes it, or module:factory. If it remembers nothing, set "
                "shareable = True on it",
                stacklevel=2,
            )

    def _failure(self, number: int, index: int, cause: str) -> AgentError:
        move = int(self.games.public["moves_made"][index].sum()) + 1
        return AgentError(number, index, move, cause, self._names[number])
