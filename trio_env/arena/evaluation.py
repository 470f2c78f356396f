"""`evaluate`: one agent against another."""

from trio_env.agents.base import Agent
from trio_env.agents.registry import AgentSpec
from trio_env.arena.entrants import Entrant
from trio_env.arena.matches import Match, play_shard
from trio_env.arena.results import Evaluation, Tally
from trio_env.arena.workers import map_jobs
from trio_env.engine.settings import Settings, check_whole
from trio_env.engine.streams import Purpose


def evaluate(
    agent: AgentSpec | Agent,
    against: AgentSpec | Agent,
    settings: Settings = Settings(),  # noqa: B008
    deals: int = 1000,
    seed: int = 0,
    purpose: Purpose = Purpose.EVALUATION,
    *,
    workers: int = 1,
) -> Evaluation:
    """Play each deal once with `agent` on each side, and `against` in all other seats."""
    entrants = Entrant.of(agent, [settings]), Entrant.of(against, [settings])
    match = Match(settings, *entrants, check_whole("deals", deals, 1), seed, purpose)
    tally = Tally(match)
    for shard, outcomes in map_jobs(play_shard, match.shards(), workers):
        tally.add(shard, outcomes)
    return tally.evaluation()
