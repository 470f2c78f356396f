"""`evaluate`: one agent against another."""

from typing import Any

from trio_env.agents.base import Agent
from trio_env.arena.entrants import Entrant
from trio_env.arena.matches import Match, as_settings
from trio_env.arena.results import Evaluation
from trio_env.arena.running import Running, play_matches
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose
from trio_env.registry import AgentSpec


def evaluate(
    agent: AgentSpec | Agent,
    against: AgentSpec | Agent,
    settings: Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    purpose: Purpose = Purpose.EVALUATION,
    *,
    partner: AgentSpec | Agent | None = None,
    **options: Any,
) -> Evaluation:
    """Play each deal once with `agent` on each side, and `against` in all other seats.

    With teams, `partner` takes the agent's other seat, and each deal is played with the agent in
    each seat. By default the agent is its own partner.

    `options` are the fields of `Running`: workers, scheduler, out, records and progress.
    """
    running, table = Running(**options), as_settings(settings)
    entrant, opponent = Entrant.of(agent, [table]), Entrant.of(against, [table])
    mate = None if partner is None else Entrant.of(partner, [table])
    keep_moves = running.records is not None
    match = Match(table, entrant, (opponent,), deals, seed, purpose, keep_moves, mate)
    return play_matches([match], running)[0].evaluation()
