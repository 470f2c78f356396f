"""Matches between agents, and statistics on them."""

from trio_env.arena.comparing import compare, write_comparison
from trio_env.arena.diagnosis.diagnose import diagnose
from trio_env.arena.diagnosis.findings import Diagnosis
from trio_env.arena.evaluation import evaluate
from trio_env.arena.probing.plot import write_probe_plot
from trio_env.arena.probing.positions import Position, probe_positions
from trio_env.arena.probing.probe import Probe, probe
from trio_env.arena.reports.exports import to_json, write_results
from trio_env.arena.round_robin import tournament
from trio_env.arena.running.calls import CapReached, Usage
from trio_env.arena.running.playing import AgentFailure
from trio_env.arena.statistics.comparison import Comparison
from trio_env.arena.statistics.counts import GameCounts
from trio_env.arena.statistics.results import Evaluation
from trio_env.arena.statistics.standings import Standings
from trio_env.arena.suites import SUITES, Score, score
from trio_env.arena.teams import CrossPlay, crossplay

__all__ = [
    "SUITES",
    "AgentFailure",
    "CapReached",
    "Comparison",
    "CrossPlay",
    "Diagnosis",
    "Evaluation",
    "GameCounts",
    "Position",
    "Probe",
    "Score",
    "Standings",
    "Usage",
    "compare",
    "crossplay",
    "diagnose",
    "evaluate",
    "probe",
    "probe_positions",
    "score",
    "to_json",
    "tournament",
    "write_comparison",
    "write_probe_plot",
    "write_results",
]
