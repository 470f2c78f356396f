"""Benchmark suites: fixed tables, opponents and deals, so that scores compare between users.

A suite never changes. Other deals, or an opponent that plays differently, need a new name.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trio_env import __version__
from trio_env._util.checks import check_choice
from trio_env.arena.entrants import Entrant, Named, what_names_stand_for
from trio_env.arena.intervals import Estimate, mean_of_independent, mean_over_deals
from trio_env.arena.matches import Match
from trio_env.arena.options import RunOptions
from trio_env.arena.results import Evaluation, Tally
from trio_env.arena.running import play_matches
from trio_env.engine.settings import ENV_VERSION, Settings


@dataclass(frozen=True)
class Suite:
    tables: tuple[str, ...]
    deals: int
    opponents: tuple[str, ...] = ("forgetful", "memory", "bayes")
    seed: int = 777_001  # not one that users tune on by default
    max_turns: int = 10_000
    partners: tuple[str, ...] = ()  # none: the agent is its own


# Spelt out, so that a new mode joins no suite.
_TABLES_V1 = (
    *("simple-3", "simple-4", "simple-5", "simple-6"),
    *("spicy-3", "spicy-4", "spicy-5", "spicy-6"),
    *("simple-4-teams", "simple-6-teams", "spicy-4-teams", "spicy-6-teams"),
    *("nana-2", "nana-3", "nana-4", "nana-5"),
)
SUITES = {
    "classic-v1": Suite(("simple-3",), deals=2000),
    "full-v1": Suite(_TABLES_V1, deals=500),
    "teamwork-v1": Suite(
        ("simple-4-teams", "simple-6-teams", "spicy-4-teams", "spicy-6-teams"),
        deals=500,
        opponents=("bayes",),
        partners=("forgetful", "memory", "bayes", "champion-v1"),
    ),
    "expert-v1": Suite(_TABLES_V1, deals=500, opponents=("champion-v1", "champion-v2")),
}
DEFAULT_SUITE = "classic-v1"
_FIXED = ("deals", "seed", "max_turns", "settings", "table", "tables", "against", "partner")


@dataclass(frozen=True)
class Score:
    agent: str
    suite: str
    score: float  # wins as a multiple of the fair share, averaged over the matches
    ci95: tuple[float, float]
    games: int
    truncated: int
    matches: list[Evaluation]
    env: str = ENV_VERSION
    package_version: str = __version__
    stands_for: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return (
            f"{self.agent} scores {self.score:.3f} (95% interval {self.ci95[0]:.3f} to "
            f"{self.ci95[1]:.3f}) on {self.suite}"
        )


def score(agent: Named, suite: str = DEFAULT_SUITE, **options: Any) -> Score:
    """Evaluate `agent` against each of the suite's opponents, with each of its partners.

    `options` are the fields of `RunOptions`.
    """
    check_choice("suite", suite, SUITES)
    if given := [name for name in _FIXED if name in options]:
        raise TypeError(
            f"score takes no {given[0]}: a suite fixes its settings, so that scores compare. "
            "To choose them, use evaluate"
        )
    run, fixed = RunOptions.of("score", options), SUITES[suite]
    tables = [Settings.from_name(name, fixed.max_turns) for name in fixed.tables]
    entrant, *opponents = (run.entrant(one, tables) for one in (agent, *fixed.opponents))
    partners: list[Entrant | None] = [run.entrant(one, tables) for one in fixed.partners]
    keep_moves = run.records is not None
    matches = [
        Match(
            table,
            entrant,
            (opponent,),
            fixed.deals,
            fixed.seed,
            keep_moves=keep_moves,
            partner=partner,
        )
        for table in tables
        for opponent in opponents
        for partner in partners or [None]
    ]
    tallies = play_matches(matches, run)
    value, ci95 = mean_of_independent(
        [_fair_shares([one for one in tallies if one.match.settings == table]) for table in tables]
    )
    results = [tally.evaluation() for tally in tallies]
    games, truncated = sum(one.games for one in results), sum(one.truncated for one in results)
    aliases = what_names_stand_for([entrant])
    return Score(entrant.name, suite, value, ci95, games, truncated, results, stands_for=aliases)


def _fair_shares(tallies: list[Tally]) -> Estimate:
    """Over one table's matches, which share their deals."""
    sides = tallies[0].match.settings.num_sides
    wins = np.sum([tally.wins for tally in tallies], axis=0)
    rate, (low, high) = mean_over_deals(wins, sum(tally.match.seatings for tally in tallies))
    return Estimate(rate * sides, (low * sides, high * sides))
