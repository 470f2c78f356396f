"""`evaluate`: one agent against others."""

from collections.abc import Iterable

from trio_env.arena.running.calls import Caller
from trio_env.arena.running.matches import Match, table_of
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.statistics.results import Evaluation, evaluation_of
from trio_env.engine.settings import Settings
from trio_env.engine.streams import Purpose
from trio_env.records.files import PathLike
from trio_env.records.names import Named


def evaluate(
    agent: Named,
    against: Named | Iterable[Named],
    settings: Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    *,
    partner: Named | None = None,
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
    purpose: Purpose = Purpose.EVALUATION,
) -> Evaluation:
    """Measure how often an agent wins.

    Each deal is played once with the agent on each side, and its opponents on the other sides.

    Args:
        agent: A spec such as "bayes" or a policy's path, an object with `act(view)`, or a class or
            function that makes one. `{name: agent}` gives it a name in the results.
        against: One agent for all other sides, or a list with one for each. Different opponents
            take every rotation of their seats.
        settings: The table, as a `Settings` or its name.
        deals: The number of deals.
        seed: The seed that chooses the deals and the agents' random draws.
        partner: The agent in the team's other seat. By default the agent is its own partner.
        max_turns: The number of turns after which a game is truncated. By default the table's.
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
        purpose: The stream that the deals come from. The trainer validates on a stream of its own.

    Returns:
        The win rate with its interval, and how the games went.

    Raises:
        AgentFailure: If an agent raises an exception or an illegal action ends the run.
        CapReached: If the run stops at `max_calls` or `max_total_tokens`.
        ConnectionError: If a language model's server keeps failing.
        ValueError: If an argument is invalid, an agent cannot play this table, or `out` or
            `records` holds other work. No game has been played then.
    """
    caller = Caller(concurrency, max_calls, max_total_tokens)
    run = Run(workers, scheduler, out, resume, records, progress, illegal_action, caller)
    table = table_of(settings, max_turns)
    roster = Roster([table], run.out)
    entrant, opponents = roster.add(agent), roster.add_opponents(against)
    mate = None if partner is None else roster.add(partner)
    if table.teams and mate and mate.name == entrant.name:
        mate = None
    [tally] = run.play([Match(table, entrant, opponents, deals, seed, purpose, partner=mate)])
    return evaluation_of(tally)
