"""Many games with the learner in seat 0 and agents in all others.

The Gymnasium env, its vector form and the training env are thin layers over this.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trio_env.agents.base import Agent
from trio_env.engine.deal import deal_from_options
from trio_env.engine.settings import Settings, check_choice
from trio_env.engine.state import FORFEIT, MAX_SEATS, TRUNCATED
from trio_env.engine.streams import branch
from trio_env.engine.structs import Array
from trio_env.envs.aec import NotResetError
from trio_env.games.many import as_actions
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.games.seating import OPEN, Seating
from trio_env.registry import AgentSpec, make_agent

LEARNER = 0
# From a random key for each new game: its index into the tables, and [game, 6] into the agents.
Matchmaker = Callable[[Array], tuple[Array | int, Array]]
Opponents = AgentSpec | Agent | Sequence[AgentSpec | Agent]
# A shuffle uses the first 37 branches of a deal's key.
_LUCK_BRANCH, _LINEUP_BRANCH = 100, 101


class Outcome(NamedTuple):
    rewards: Array
    terminated: Array
    truncated: Array
    forfeited: Array


@dataclass
class FixedLineup:
    """A matchmaker that seats the same agents at the first table every time."""

    agent_of: Array

    def __call__(self, keys: Array) -> tuple[int, Array]:
        return 0, self.agent_of


def fixed_lineup(
    settings: Settings, opponents: Opponents, partner: AgentSpec | Agent | None = None
) -> tuple[list[Agent], FixedLineup]:
    """One agent for each other seat: `opponents` is one for all, or a list in seat order."""
    partner_seat = settings.num_sides if settings.teams else None
    if partner is not None and partner_seat is None:
        raise ValueError("a partner needs teams=True")
    seats = [seat for seat in range(1, settings.num_players) if seat != partner_seat]
    chosen: list[Any] = (
        list(opponents) if isinstance(opponents, list | tuple) else [opponents] * len(seats)
    )
    if len(chosen) != len(seats):
        raise ValueError(f"{settings.name} needs 1 or {len(seats)} opponents, not {len(chosen)}")
    if partner_seat is not None:
        seats, chosen = [*seats, partner_seat], [*chosen, chosen[0] if partner is None else partner]
    agent_of = np.full(MAX_SEATS, OPEN)
    agent_of[seats] = range(len(seats))
    agents = [
        spec if isinstance(spec, Agent) else make_agent(spec, seed=seat)
        for seat, spec in zip(seats, chosen, strict=True)
    ]
    return agents, FixedLineup(agent_of)


class SeatBatch:
    """Between calls, each game waits for the learner or is over.

    A game can be over before the learner's first move. Its next step then ignores the action and
    reports the ending, so that the learner still gets its payoff.
    """

    def __init__(
        self,
        count: int,
        tables: Sequence[Settings],
        agents: Sequence[Agent],
        matchmaker: Matchmaker,
        illegal_action: str = "raise",
        keep_history: bool = False,
    ) -> None:
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        self.seating = Seating(count, tables, agents, keep_history)
        self.games = self.seating.games
        self._matchmaker = matchmaker
        self._forfeits = illegal_action == "forfeit"
        self.lanes: Array | None = None
        self.episodes = np.zeros(count, np.int64)

    def reset(self, lanes: Array | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Restart every game. New `lanes`, one key for each game, start new sequences of deals."""
        episodes = self.episodes if lanes is None else np.zeros_like(self.episodes)
        lanes = self.started_lanes() if lanes is None else lanes
        keys = branch(lanes, episodes) if options is not None else ()
        deals = [deal_from_options(self.games.tables[0], options, key) for key in keys]
        self.lanes, self.episodes = lanes, episodes
        self._deal(self.games.all)
        for index, deal in enumerate(deals):
            if deal:
                self.games.set_up(index, deal)
        self.seating.advance()

    def restart(self, indices: Array) -> None:
        self._deal(indices)
        self.seating.advance()

    def step(self, actions: Any) -> Outcome:
        """Play the learner's actions, then the agents' replies. Finished games stay finished."""
        self.started_lanes()
        games, actions = self.games, as_actions(actions, len(self.games))
        live = np.flatnonzero(~games.over)
        if not self._forfeits:
            games.check(live, actions[live])
        games.play(live, actions[live])
        self.seating.advance()
        endings = games.public["ending"]
        truncated = endings == TRUNCATED
        rewards = games.payoffs(games.all)[:, LEARNER]
        return Outcome(rewards, games.over & ~truncated, truncated, endings == FORFEIT)

    def views(self, indices: Array | None = None) -> Array:
        """The learner's VIEW records."""
        self.started_lanes()
        return self.games.views(self.games.all if indices is None else indices, LEARNER)

    def started_lanes(self) -> Array:
        if self.lanes is None:
            raise NotResetError
        return self.lanes

    def _deal(self, indices: Array) -> None:
        keys = branch(self.started_lanes()[indices], self.episodes[indices])
        self.episodes[indices] += 1
        tables, agent_of = self._matchmaker(branch(keys, _LINEUP_BRANCH))
        self.games.deal(indices, keys, tables)
        self.seating.agent_of[indices] = agent_of
        self.seating.agent_of[indices, LEARNER] = OPEN
        self.seating.luck[indices] = branch(keys, _LUCK_BRANCH)
