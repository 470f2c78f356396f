"""Goes once its callers use `SeatedGames`."""

from typing import Any

from trio_env.engine.streams import fold_in
from trio_env.games.players import SeatedAgent
from trio_env.games.seated import AgentError as AgentError
from trio_env.games.seated import SeatedGames


def agents_key(keys: Any) -> Any:
    return fold_in(keys, 100)


class AgentSeats(SeatedGames):
    games = property(lambda self: self)
    step = SeatedGames.move_agents

    def add(self, agent: Any, name: str) -> int:
        return self._add(SeatedAgent(agent))

    def check_tables(self, number: int) -> None:
        SeatedGames(1, self.tables, [self.agents[number].agent])
