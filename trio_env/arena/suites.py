"""Benchmark suites: fixed tables, opponents and deals, so that scores compare between users.

A suite never changes. Other deals, or an opponent that plays differently, need a new name.
"""

from dataclasses import dataclass, field

from trio_env import __version__
from trio_env._util.checks import check_choice
from trio_env._util.figures import interval, truncation
from trio_env.arena.running.entrants import Entrant, what_names_stand_for
from trio_env.arena.running.matches import Match
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.intervals import Estimate, mean_of_independent
from trio_env.arena.statistics.results import (
    Evaluation,
    evaluation_of,
    games_and_truncated,
    pooled_win_rate,
)
from trio_env.engine.settings import ENV_VERSION, Settings
from trio_env.records.files import PathLike
from trio_env.records.names import Named


@dataclass(frozen=True)
class Suite:
    """The fixed matches of a benchmark.

    Attributes:
        tables: The tables' names.
        deals: The number of deals on each table.
        opponents: The agents against which the agent plays, one after the other.
        seed: The seed that chooses the deals.
        max_turns: The number of turns after which a game is truncated.
        partners: The agents with which it plays. Without any, it is its own partner.
    """

    tables: tuple[str, ...]
    deals: int
    opponents: tuple[str, ...] = ("forgetful", "memory", "bayes")
    seed: int = 777_001  # not one that users tune on by default
    max_turns: int = 10_000
    partners: tuple[str, ...] = ()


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
"""The benchmark suites by name. A suite never changes, so its scores compare between users."""
DEFAULT_SUITE = "classic-v1"


@dataclass(frozen=True)
class Score:
    """An agent's result on a benchmark suite.

    Attributes:
        agent: The agent's name.
        suite: The suite's name.
        score: The win rate divided by the fair share, averaged over the matches.
        ci95: The 95% interval of the score.
        games: The number of games in all matches.
        truncated: How many of them reached the limit on turns. They are not wins.
        matches: The result of each match.
        env: The version of the environment.
        package_version: The version of trio-env.
        stands_for: The spec behind the agent's name, if that is not one itself.
    """

    agent: str
    suite: str
    score: float
    ci95: tuple[float, float]
    games: int
    truncated: int
    matches: list[Evaluation]
    env: str = ENV_VERSION
    package_version: str = __version__
    stands_for: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return (
            f"{self.agent} scores {self.score:.3f} (95% interval {interval(self.ci95, 'f', 3)}) "
            f"on {self.suite}{truncation(self.truncated, self.games)}"
        )


def score(
    agent: Named,
    suite: str = DEFAULT_SUITE,
    *,
    workers: int | None = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    records: PathLike | None = None,
    progress: Progress | None = None,
) -> Score:
    """Score an agent on a benchmark suite, which fixes the tables, opponents and deals.

    Args:
        agent: A spec such as "bayes" or a policy's path, an object with `act(view)`, or a class or
            function that makes one. `{name: agent}` gives it a name in the results.
        suite: A name in `SUITES`.
        workers: The number of processes that play. None takes every core that this process may
            use, if the work is long enough. The result does not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        out: A folder that keeps the finished games, so that a later call need not play them.
        resume: Whether to use the games in `out` of agents that run your own code. With True you
            confirm that these agents still play the same.
        records: A file to which a record of every game is written.
        progress: A function that is called with the games played so far and the games in all.

    Returns:
        The score with its interval, and the result of every match.

    Raises:
        AgentFailure: If an agent raises an exception or chooses an illegal action.
        ValueError: If an argument is invalid, an agent cannot play a table, or `out` or
            `records` holds other work. No game has been played then.
    """
    check_choice("suite", suite, SUITES)
    run = Run(workers, scheduler, out, resume, records, progress)
    fixed = SUITES[suite]
    tables = [Settings.from_name(name, fixed.max_turns) for name in fixed.tables]
    roster = Roster(tables, run.out)
    entrant, *opponents = map(roster.add, (agent, *fixed.opponents))
    partners: list[Entrant | None] = list(map(roster.add, fixed.partners))
    matches = [
        Match(table, entrant, (opponent,), fixed.deals, fixed.seed, partner=partner)
        for table in tables
        for opponent in opponents
        for partner in partners or [None]
    ]
    tallies = run.play(matches)
    by_table = ([one for one in tallies if one.match.settings == table] for table in tables)
    return Score(
        entrant.name,
        suite,
        *mean_of_independent(list(map(_fair_shares, by_table))),
        *games_and_truncated(tallies),
        list(map(evaluation_of, tallies)),
        stands_for=what_names_stand_for([entrant]),
    )


def _fair_shares(tallies: list[Tally]) -> Estimate:
    """Over one table's matches."""
    sides, (rate, (low, high)) = tallies[0].match.settings.num_sides, pooled_win_rate(tallies)
    return Estimate(rate * sides, (low * sides, high * sides))
