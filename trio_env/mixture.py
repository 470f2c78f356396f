"""`Mixture`: several agents with weights, of which each game draws one."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.attributes import fixed, frozen
from trio_env._util.checks import check_real
from trio_env.agents.base import Agent, BatchAgent, check_table, plays_in_batches
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Key, Purpose, fold_in, root_key, uniform
from trio_env.knowledge.replay import knowledge_of
from trio_env.knowledge.view import View, check_view
from trio_env.observation.views import Views, check_views
from trio_env.registry import Player, instantiate, mixture_spec, name_of

_MAX_WEIGHT = 10**12
_MIXTURES_INDEX = 102  # folded into a game's key


class Weighted(NamedTuple):
    """Choices, and how often each is drawn."""

    choices: Array  # of objects
    bounds: Array

    @classmethod
    def of(cls, name: str, given: Any) -> "Weighted":
        """From a dict of weights. Anything else is the only choice."""
        if not isinstance(given, Mapping):
            return cls(np.fromiter([given], object), np.ones(1))
        hint = f"a dict of {name} gives each a weight, so the value for"
        weights = [check_real(f"{hint} {key!r}", given[key], 0, _MAX_WEIGHT) for key in given]
        if not any(weights):
            raise ValueError(f"a dict of {name} needs a weight above 0")
        return cls(np.fromiter(given, object), np.cumsum(weights))

    def draw(self, keys: Array, index: Array | int) -> Array:
        """A place in `choices` for each key, from draw `index` of its stream."""
        if len(self.choices) == 1:
            return np.zeros(len(keys), np.int64)
        return np.searchsorted(self.bounds, uniform(keys, index) * self.bounds[-1], side="right")


def draw_members(lineups: Array, keys: Array, mixtures: Mapping[int, Weighted]) -> Array:
    """Replace the mixtures in [game, seat] of agents' numbers by the numbers of their members.

    A mixture draws by the first seat that it has in a game, so two mixtures draw independently.
    """
    keys, drawn = fold_in(keys, _MIXTURES_INDEX), lineups
    for number, members in mixtures.items():
        seats = lineups == number
        chosen = members.choices[members.draw(keys, seats.argmax(1))].astype(lineups.dtype)
        drawn = np.where(seats, chosen[:, None], drawn)
    return drawn


class Mixture(BatchAgent):
    """An agent that stands for a population. Each game draws one member for all of its seats.

    In an environment, in the arena and in self-play, the game's seed decides the draw, and the
    member then plays as if it had been named there. The spec of the mixture below is
    `"mixture@bayes=3,forgetful=1"`.

    Args:
        weights: The weight of each member, such as `{"bayes": 3, "forgetful": 1}`. A member is a
            spec, an agent, a class or function that makes one, or another mixture.
        seed: For the draws of `act`.

    Attributes:
        weights: The members whose weight is above 0. A mixture among them is replaced by its own.
        name: Its spec, with a name for each member that is not a spec.

    Raises:
        TypeError: If `weights` is not a dict.
        ValueError: If a weight is not a number from 0 up, if all are 0, or if a member cannot be
            made.
    """

    weights: Mapping[Any, float] = fixed()

    def __init__(self, weights: Mapping[Player, float], seed: int | None = None) -> None:
        if not isinstance(weights, Mapping):
            raise TypeError(
                "a Mixture takes a dict of weights, such as {'bayes': 3, 'forgetful': 1}, "
                f"not a {type(weights).__name__}"
            )
        Weighted.of("a mixture's members", weights)
        self._rng = np.random.default_rng(int(root_key(seed, Purpose.AGENT)))
        members: dict[Any, float] = {}
        made: dict[Any, Agent] = {}
        for player, weight in weights.items():
            agent = self._make(player)
            inner = agent._shares() if isinstance(agent, Mixture) else [(player, agent, 1.0)]
            for member, member_agent, share in inner if weight else ():
                members[member] = members.get(member, 0.0) + float(weight) * share
                made[member] = member_agent
        self.weights = frozen(members, "make a new Mixture")
        self.name = mixture_spec([(name_of(player), float(weights[player])) for player in weights])
        self._weighted, self._made = Weighted.of("members", members), list(made.values())
        # The game that `act` is playing: its member, and the `knowledge_of` each seat's last view.
        self._member = 0
        self._seen: dict[int, tuple[bytes, ...]] = {}
        self._instances: dict[tuple[int, int], Agent] = {}  # by member and seat
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.RLock())

    def _make(self, player: Player) -> Agent:
        return instantiate(player, int(self._rng.integers(2**31)))

    def _shares(self) -> list[tuple[Any, Agent, float]]:
        total, pairs = self._weighted.bounds[-1], zip(self.weights, self._made, strict=True)
        return [(player, agent, float(self.weights[player] / total)) for player, agent in pairs]

    def _draw(self, keys: Array) -> Array:
        return self._weighted.draw(fold_in(keys, _MIXTURES_INDEX), 0)

    def draw(self, key: Key | int) -> Any:
        """Draw the member for one game.

        Args:
            key: A random whole number from 0 to 2**64 - 1. The same key gives the same member.

        Returns:
            One of the keys of `weights`.
        """
        return self._weighted.choices[self._draw(np.array([key], np.uint64))[0]]

    def check_table(self, settings: Settings) -> None:
        """Check that every member can play a table.

        Args:
            settings: The table.

        Raises:
            ValueError: If one cannot.
        """
        for agent in self._made:
            check_table(agent, settings)

    def act(self, view: View) -> int:
        """Choose a move in one game. One object can play several seats, but one game at a time.

        A view that does not continue the game of the views before it starts a new game.

        Args:
            view: The view of the seat on move.

        Returns:
            The action of the member that was drawn for this game.

        Raises:
            TypeError: If `view` is not a `View`.
            ValueError: If a member cannot play this table.
        """
        known = knowledge_of(check_view(view))
        with self._lock:
            if not self._goes_on_with(view.seat, known):
                self.check_table(view.settings)
                self._member = int(self._draw(self._rng.bit_generator.random_raw(1))[0])
                self._seen = {}
            self._seen[view.seat] = known
            return self._instance(view.seat).act(view)

    def _goes_on_with(self, seat: int, known: tuple[bytes, ...]) -> bool:
        """Seats share the public events, and each also has knowledge of its own."""
        events = [seen[1] for seen in self._seen.values()]
        own_goes_on = all(map(bytes.startswith, known, self._seen.get(seat, ())))
        return bool(events) and all(map(known[1].startswith, events)) and own_goes_on

    def _instance(self, seat: int) -> Agent:
        if plays_in_batches(agent := self._made[self._member]):
            return agent  # it keeps the memories of its seats apart
        if (place := (self._member, seat)) not in self._instances:
            self._instances[place] = self._make(self._weighted.choices[self._member])
        return self._instances[place]

    def act_batch(self, views: Views) -> Array:
        """Choose a move in each of many games, each by the member that its game draws.

        Args:
            views: The view of the seat on move in each game.

        Returns:
            An action for each row.

        Raises:
            TypeError: If a member is not a `BatchAgent`. Seat such a mixture in an environment.
        """
        for player, agent in zip(self.weights, self._made, strict=True):
            if not plays_in_batches(agent):
                raise TypeError(
                    f"the member {name_of(player)!r} does not play in batches: call act(view), "
                    "or give the mixture to an environment as its opponents"
                )
        actions = np.empty(len(check_views(views)), np.int64)
        drawn = self._draw(views._row_keys["shared_key"])
        for member in np.unique(drawn).tolist():
            rows = np.flatnonzero(drawn == member)
            actions[rows] = cast(BatchAgent, self._made[member]).act_batch(views._take(rows))
        return actions
