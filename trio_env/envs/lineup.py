"""Goes once its callers use `games.players`."""

from typing import Any

from trio_env.games.players import Player as Player
from trio_env.games.players import SeatedAgent
from trio_env.games.players import name_of as name_of


def seatable(player: Any) -> Any:
    seated = SeatedAgent(player)
    return seated.agent if seated.is_batched else player
