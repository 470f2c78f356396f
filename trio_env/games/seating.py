"""`Seating`: agents in the seats of many games."""

from collections.abc import Sequence

import numpy as np

from trio_env.agents.base import Agent, check_table, plays_in_batches
from trio_env.agents.views import TICKET, Memories, Views
from trio_env.compiling import kernel
from trio_env.engine.actions import as_action
from trio_env.engine.settings import Settings
from trio_env.engine.state import MAX_SEATS, OVER
from trio_env.engine.streams import branch
from trio_env.engine.structs import Array
from trio_env.games.many import Games
from trio_env.games.refusal import explain_refusal

OPEN = -1  # a seat that the caller plays


class AgentError(RuntimeError):
    """An agent raised or moved illegally. Its game is as it was before that move."""

    def __init__(self, agent: int, game: int, move: int, cause: str) -> None:
        super().__init__(agent, game, move, cause)
        self.agent, self.game, self.move, self.cause = agent, game, move, cause

    def __str__(self) -> str:
        return f"an agent failed at move {self.move} of game {self.game}: {self.cause}"


@kernel
def _find_movers(games: Array, agent_of: Array, luck: Array, movers: Array, tickets: Array) -> None:
    for index in range(len(games)):
        public, ticket = games[index].state.public, tickets[index]
        movers[index] = OPEN if public.phase == OVER else agent_of[index, public.player]
        ticket.game_luck = branch(luck[index], public.player)
        ticket.move_luck = branch(
            branch(ticket.game_luck, 1 << 32), public.moves_made[public.player]
        )
        ticket.slot = index * MAX_SEATS + public.player


class Seating:
    """Built-in agents draw from each game's `luck`, so a game goes the same way in any batch.

    Any other agent is asked one view at a time, for all the games in which it sits.
    """

    def __init__(
        self,
        count: int,
        tables: Sequence[Settings],
        agents: Sequence[Agent],
        keep_history: bool = False,
    ) -> None:
        self.agents = list(agents)
        keep_history |= not all(plays_in_batches(agent) for agent in agents)
        self.games = Games(count, tables, keep_history)
        self.agent_of = np.full((count, MAX_SEATS), OPEN)  # an index into `agents`, or OPEN
        self._memories = Memories(count * MAX_SEATS)
        self.luck = np.zeros(count, np.uint64)
        for agent in agents:
            for table in tables:
                check_table(agent, table)

    def step(self) -> tuple[Array, Array]:
        """Make one move in each game where an agent is on move; return those games and moves."""
        movers, tickets = np.empty(len(self.games), np.int64), np.empty(len(self.games), TICKET)
        _find_movers(self.games.records, self.agent_of, self.luck, movers, tickets)
        indices = np.flatnonzero(movers != OPEN)
        actions, movers = np.empty(len(indices), np.int64), movers[indices]
        for number in np.flatnonzero(np.bincount(movers)).tolist():
            agent, rows = self.agents[number], movers == number
            turns = indices[rows]
            if plays_in_batches(agent):
                views = Views(self.games.views(turns), tickets.take(turns), self._memories)
                actions[rows] = agent.act_batch(views)
            else:
                actions[rows] = [self._ask(number, index) for index in turns.tolist()]
        if len(indices):
            self.games.check(indices, actions)
            self.games.play(indices, actions)
        return indices, actions

    def advance(self) -> None:
        """Play until every game is over or waits for an open seat."""
        while len(self.step()[0]):
            pass

    def _ask(self, number: int, index: int) -> int:
        view, move = self.games.view(index), int(self.games.public["moves_made"][index].sum()) + 1
        try:
            action = as_action(self.agents[number].act(view))
        except (Exception, SystemExit) as error:
            raise AgentError(number, index, move, f"{type(error).__name__}: {error}") from error
        if not view.action_mask[action]:
            raise AgentError(number, index, move, explain_refusal(view, action))
        return action
