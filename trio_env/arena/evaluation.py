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
    **options: Any,
) -> Evaluation:
    """Play each deal once with `agent` on each side, and `against` in all other seats.

    `options` are the fields of `Running`: workers, scheduler, out, records and progress.
    """
    running, table = Running(**options), as_settings(settings)
    entrants = Entrant.of(agent, [table]), Entrant.of(against, [table])
    match = Match(table, *entrants, deals, seed, purpose, running.records is not None)
    return play_matches([match], running)[0].evaluation()
