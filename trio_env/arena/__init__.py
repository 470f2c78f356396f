"""Matches between agents, and statistics on them."""

from trio_env.arena.diagnosis import Diagnosis, diagnose
from trio_env.arena.evaluation import evaluate
from trio_env.arena.exports import to_json, write_results
from trio_env.arena.matches import AgentFailure
from trio_env.arena.results import Evaluation
from trio_env.arena.round_robin import tournament
from trio_env.arena.standings import Standings
from trio_env.arena.suites import SUITES, Score, score
from trio_env.arena.teams import CrossPlay, crossplay

__all__ = [
    "SUITES",
    "AgentFailure",
    "CrossPlay",
    "Diagnosis",
    "Evaluation",
    "Score",
    "Standings",
    "crossplay",
    "diagnose",
    "evaluate",
    "score",
    "to_json",
    "tournament",
    "write_results",
]
