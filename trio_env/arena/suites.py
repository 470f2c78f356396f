"""Benchmark suites: fixed tables, opponents and deals, so that scores compare between users.

A suite never changes. Other deals, or an opponent that plays differently, need a new name.
"""

from dataclasses import dataclass, field

from trio_env import __version__
from trio_env._util.checks import check_choice
from trio_env._util.figures import interval, remarks
from trio_env.arena.running.calls import Caller, Usage, total_usage
from trio_env.arena.running.entrants import Entrant, what_names_stand_for
from trio_env.arena.running.matches import Match
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.counts import GameCounts, counts_of
from trio_env.arena.statistics.intervals import Estimate, mean_of_independent
from trio_env.arena.statistics.results import (
    Evaluation,
    evaluation_of,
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
class Score(GameCounts):
    """An agent's result on a benchmark suite.

    Attributes:
        agent: The agent's name.
        suite: The suite's name.
        score: The win rate divided by the fair share, averaged over the matches.
        ci95: The 95% interval of the score.
        games: The number of games in all matches.
        truncated: How many of them reached the limit on turns. They are not wins.
        draws: How many games were drawn, because the cards ran out.
        forfeits: How many games any side forfeited. Such a game is a win for every other side.
        own_forfeits: How many of those the agent's own side forfeited.
        matches: The result of each match.
        env: The version of the environment.
        package_version: The version of trio-env.
        stands_for: The spec behind the agent's name, if that is not one itself.
        usage: The calls, tokens and bad replies of each language model, by its name.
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
    usage: dict[str, Usage] = field(default_factory=dict)

    def __str__(self) -> str:
        return (
            f"{self.agent} scores {self.score:.3f} (95% interval {interval(self.ci95, 'f', 3)}) "
            f"on {self.suite}{remarks(self)}"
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
    illegal_action: str = "raise",
    concurrency: int = 1,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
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
        resume: Whether to use the games in `out` of language models, and of agents that run your
            own code. With True you confirm that these agents still play the same.
        records: A file to which a record of every game is written.
        progress: A function that is called with the games played so far and the games in all.
        illegal_action: With "forfeit", an illegal action loses its game instead of ending the run.
            A language model's second bad reply always forfeits.
        concurrency: The number of games that may wait for a language model at the same time.
        max_calls: A cap on the calls to language models that this call of the function makes.
        max_total_tokens: A cap on the tokens that they read and write.

    Returns:
        The score with its interval, and the result of every match.

    Raises:
        AgentFailure: If an agent raises an exception or an illegal action ends the run.
        CapReached: If the run stops at `max_calls` or `max_total_tokens`.
        ConnectionError: If a language model's server keeps failing.
        ValueError: If an argument is invalid, an agent cannot play a table, or `out` or
            `records` holds other work. No game has been played then.
    """
    caller = Caller(concurrency, max_calls, max_total_tokens)
    run = Run(workers, scheduler, out, resume, records, progress, illegal_action, caller)
    tables = suite_tables(suite)
    roster = Roster(tables, run.out)
    entrant = roster.add(agent)
    tallies = run.play(suite_matches(suite, roster, [entrant]))
    by_table = ([one for one in tallies if one.match.settings == table] for table in tables)
    return Score(
        entrant.name,
        suite,
        *mean_of_independent(list(map(_fair_shares, by_table))),
        matches=list(map(evaluation_of, tallies)),
        stands_for=what_names_stand_for([entrant]),
        usage=total_usage(one.usage for one in tallies),
        **counts_of(tallies),
    )


def suite_tables(suite: str) -> list[Settings]:
    check_choice("suite", suite, SUITES)
    return [Settings.from_name(name, SUITES[suite].max_turns) for name in SUITES[suite].tables]


def suite_matches(suite: str, roster: Roster, entrants: list[Entrant]) -> list[Match]:
    """All of the first entrant's, then all of the next one's."""
    fixed = SUITES[suite]
    opponents = list(map(roster.add, fixed.opponents))
    partners: list[Entrant | None] = list(map(roster.add, fixed.partners))
    return [
        Match(table, entrant, (opponent,), fixed.deals, fixed.seed, partner=partner)
        for entrant in entrants
        for table in suite_tables(suite)
        for opponent in opponents
        for partner in partners or [None]
    ]


def _fair_shares(tallies: list[Tally]) -> Estimate:
    """Over one table's matches."""
    sides, (rate, (low, high)) = tallies[0].match.settings.num_sides, pooled_win_rate(tallies)
    return Estimate(rate * sides, (low * sides, high * sides))
