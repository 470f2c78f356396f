"""`tournament`: every agent against every other."""

import itertools
from collections.abc import Iterable

from trio_env.arena.reports.exports import write_results
from trio_env.arena.running.calls import Caller
from trio_env.arena.running.matches import Match, table_of
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.statistics.standings import Standings, standings_of
from trio_env.engine.settings import TABLES, Settings
from trio_env.records.files import PathLike
from trio_env.records.names import Named


def tournament(
    agents: Iterable[Named],
    tables: Iterable[Settings | str] | Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    *,
    max_turns: int | None = None,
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
) -> Standings:
    """Evaluate each agent against each other one on each table, on the same deals.

    Args:
        agents: A list of 2 to 64 agents, or a dict from names to agents. `evaluate` says what an
            agent can be.
        tables: One table or several, each as a `Settings` or its name. "all" is every table.
        deals: The number of deals on each table.
        seed: The seed that chooses the deals and the agents' random draws.
        max_turns: The number of turns after which a game is truncated. By default the table's.
        workers: The number of processes that play. None takes every core that this process may
            use, if the work is long enough. The result does not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        out: A folder that keeps the finished games, and gets the report, JSON and CSV files.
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
        The ratings, the lead within each pair, and the result of every match.

    Raises:
        AgentFailure: If an agent raises an exception or an illegal action ends the run.
        CapReached: If the run stops at `max_calls` or `max_total_tokens`.
        ConnectionError: If a language model's server keeps failing.
        ValueError: If an argument is invalid, an agent cannot play a table, or `out` or
            `records` holds other work. No game has been played then.
    """
    caller = Caller(concurrency, max_calls, max_total_tokens)
    run = Run(workers, scheduler, out, resume, records, progress, illegal_action, caller)
    settings = _distinct_tables(tables, max_turns)
    entrants = Roster(settings, run.out).add_field("a tournament", agents)
    pairs = list(itertools.permutations(range(len(entrants)), 2))
    matches = [
        Match(table, entrants[agent], (entrants[against],), deals, seed)
        for table in settings
        for agent, against in pairs
    ]
    tallies = iter(run.play(matches))
    by_table = [{pair: next(tallies) for pair in pairs} for _ in settings]
    standings = standings_of([entrant.name for entrant in entrants], by_table)
    if run.out is not None:
        write_results(standings, run.out)
    return standings


def _distinct_tables(
    tables: Iterable[Settings | str] | Settings | str, max_turns: int | None
) -> list[Settings]:
    given = [tables] if isinstance(tables, str) or not isinstance(tables, Iterable) else tables
    each = (table for one in given for table in (TABLES if one == "all" else [one]))
    settings = list(dict.fromkeys(table_of(table, max_turns) for table in each))
    if len({table.max_turns for table in settings}) != 1:
        raise ValueError("a tournament takes one table or more, all with the same max_turns")
    return settings
