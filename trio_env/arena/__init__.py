"""Matches between agents, and statistics on them."""

from trio_env.arena.evaluation import evaluate
from trio_env.arena.matches import AgentFailure
from trio_env.arena.results import Evaluation

__all__ = ["AgentFailure", "Evaluation", "evaluate"]
