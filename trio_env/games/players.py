"""From what a user gives for a seat to the agent that plays there."""

import hashlib
import os
import warnings
from typing import Any

from trio_env.agents.base import Agent, plays_in_batches
from trio_env.agents.bayes import BayesBot
from trio_env.agents.forgetful import ForgetfulBot
from trio_env.agents.memory import MemoryBot
from trio_env.agents.random_bot import RandomBot
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import Key, fold_in
from trio_env.mixture import Mixture, Weighted
from trio_env.observation.memories import Memories
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.networks import MemorylessScorer, Mlp, Scorer
from trio_env.registry import instantiate, name_of, parse_spec

# What may be called from several threads at once, with the load of its rows. A user's code may not.
# A memory has one writer, and the last bits of a graph's logits depend on the size of its batch.
_THREAD_SAFE: dict[type, str] = {
    **dict.fromkeys((RandomBot, MemoryBot, ForgetfulBot), "light"),
    **dict.fromkeys((BayesBot, Mlp, Scorer, MemorylessScorer), "heavy"),
}


def seed_of_seat(agent_key: Key, seat: int) -> int:
    """The seed of the instance in this seat: 31 bits, since many generators take no more."""
    return int(fold_in(agent_key, MAX_SEATS + seat)) >> 33  # lower indices are the seats' own keys


def version_of(player: Any) -> object:
    """Equal if a spec is certain to make the same agent again; None where that is not known."""
    if not isinstance(player, str | os.PathLike):
        return None
    spec = parse_spec(player)
    if spec.built_in:
        return player
    if spec.policy is None or "network" in spec.arguments or not spec.policy.is_file():
        return None
    with spec.policy.open("rb") as file:
        return player, hashlib.file_digest(file, "sha256").digest()


class SeatedAgent:
    """A player in one set of games.

    A batch agent plays all its seats, and so does an agent that is given as an object. Any other
    may keep state, so each seat of each game gets an instance of its own. A mixture never plays:
    each deal puts one of its members in its seats.
    """

    memories: Memories
    members: Weighted | None = None  # of a mixture: their numbers in the same set of games

    def __init__(self, player: Any, version: object = None) -> None:
        self.player, self.name, self.version = player, name_of(player), version
        self.agent: Any = instantiate(player, 0)
        self.instances: dict[tuple[int, int], Agent] = {}  # by game and seat
        self._first_place: tuple[int, int] | None = None
        self._has_warned = False

    @property
    def is_batched(self) -> bool:
        agents = self.agent._made if isinstance(self.agent, Mixture) else [self.agent]
        return all(map(plays_in_batches, agents))

    @property
    def load(self) -> str | None:
        """That of its rows, or None if threads must not share them."""
        agent = self.agent
        if any(callable(value) for value in getattr(agent, "__dict__", {}).values()):
            return None  # one of its methods has been replaced
        return _THREAD_SAFE.get(type(agent._network if type(agent) is PolicyAgent else agent))

    def instance(self, game: int, seat: int, agent_key: Key) -> Any:
        if self.agent is self.player:
            return self.agent
        if (game, seat) not in self.instances:
            self.instances[game, seat] = instantiate(self.player, seed_of_seat(agent_key, seat))
        return self.instances[game, seat]

    def warn_if_shared(self, game: int, seat: int) -> None:
        self._first_place = self._first_place or (game, seat)
        if self._first_place == (game, seat) or self._has_warned or self.agent is not self.player:
            return
        has_state = getattr(self.agent, "__dict__", None) or getattr(self.agent, "__slots__", None)
        if has_state and not getattr(self.agent, "shareable", False):
            self._has_warned = True
            warnings.warn(
                f"one {self.name} object plays several seats or games, so anything that it "
                "remembers is mixed up. For an instance in each seat, pass its class, a function "
                "that makes it, or module:factory. If it remembers nothing, set shareable = True "
                "on it",
                stacklevel=2,
            )
