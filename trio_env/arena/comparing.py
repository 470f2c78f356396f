"""`compare`: methods, each with several seeds, on the same deals."""

import itertools
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from trio_env._util.files import user_path
from trio_env.arena.reports.curves import curves_plot
from trio_env.arena.reports.exports import csv_of, to_json, write_over_our_own
from trio_env.arena.reports.pages import render
from trio_env.arena.reports.tables import latex, markdown, tables_of
from trio_env.arena.running.calls import Caller
from trio_env.arena.running.matches import Match, table_of
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.statistics.comparison import Comparison, comparison_of
from trio_env.arena.statistics.results import evaluation_of
from trio_env.arena.suites import suite_matches, suite_tables
from trio_env.engine.settings import Settings
from trio_env.records.files import PathLike
from trio_env.records.names import MAX_GIVEN_NAME, Named, listed, resolved, split_name
from trio_env.registry import parse_spec

MAX_GROUPS, MAX_SEEDS = 64, 100
FILES = {  # each with a mark that tells ours from another file of that name
    "comparison.md": "| Interval over |",
    "comparison.tex": "& Interval over",
    "comparison.csv": "interval_over",
    "comparison-differences.csv": "interval_over",
    "comparison.json": '"interval_over"',
    "comparison.svg": "trio-plot",
    "curves.svg": "trio-plot",
}
_NO_DIFFERENCES = "group,other,difference,ci95_low,ci95_high,interval_over\r\n"


def compare(
    groups: Mapping[str, Named | Iterable[Named]],
    against: Named | Iterable[Named] | None = None,
    settings: Settings | str | None = None,
    deals: int | None = None,
    seed: int | None = None,
    *,
    suite: str | None = None,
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
) -> Comparison:
    """Compare methods, each of which was trained with several seeds.

    Every agent plays the same deals. The intervals cover both the seeds and the deals.

    Args:
        groups: Each method's name, with a list of its agents, one for each seed. `evaluate` says
            what an agent can be. There may be 64 groups of 100 agents.
        against: One agent for all other sides, or a list with one for each. By default "bayes".
        settings: The table, as a `Settings` or its name. By default "simple-3".
        deals: The number of deals. By default 1,000.
        seed: The seed that chooses the deals and the agents' random draws. By default 0.
        suite: A name in `SUITES`. It fixes the opponents, partners, tables and deals.
        partner: The agent in the team's other seat. By default each agent is its own partner.
        max_turns: The number of turns after which a game is truncated. By default the table's.
        workers: The number of processes that play. None takes every core that this process may
            use, if the work is long enough. The result does not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        out: A folder that keeps the finished games, and gets the files of `write_comparison`.
            For agents that are training runs, it also gets their learning curves.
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
        Each group's win rate and the difference within each pair, with their intervals.

    Raises:
        AgentFailure: If an agent raises an exception, or an illegal action ends the run.
        CapReached: If the run stops at `max_calls` or `max_total_tokens`.
        ConnectionError: If a language model's server keeps failing.
        ValueError: If an argument is invalid, an agent cannot play a table, or `out` or
            `records` holds other work. No game has been played then.
    """
    caller = Caller(concurrency, max_calls, max_total_tokens)
    run = Run(workers, scheduler, out, resume, records, progress, illegal_action, caller)
    agents = _checked(groups)
    chosen = against, settings, deals, seed, partner, max_turns
    if suite is None:
        tables = [table_of("simple-3" if settings is None else settings, max_turns)]
    elif all(one is None for one in chosen):
        tables = suite_tables(suite)
    else:
        raise ValueError(
            "a suite fixes the opponents, partners, tables, deals and seed: give none of them"
        )
    roster = Roster(tables, run.out)
    entrants = [roster.add(one, is_twin=True) for one in itertools.chain(*agents.values())]
    if suite is None:
        opponents = roster.add_opponents("bayes" if against is None else against)
        mate = None if partner is None else roster.add(partner)
        played = 1000 if deals is None else deals, 0 if seed is None else seed
        matches = [Match(tables[0], one, opponents, *played, partner=mate) for one in entrants]
    else:
        matches = suite_matches(suite, roster, entrants)
    results = map(evaluation_of, run.play(matches, writes=list(FILES)))
    each = len(matches) // len(entrants)
    seeds = {name: [list(itertools.islice(results, each)) for _ in agents[name]] for name in agents}
    comparison = comparison_of(seeds, suite)
    if run.out is not None:
        runs = {name: list(filter(None, map(_run_folder, agents[name]))) for name in agents}
        write_comparison(comparison, run.out, runs)
    return comparison


def write_comparison(
    comparison: Comparison,
    folder: PathLike,
    runs: Mapping[str, Iterable[PathLike]] | None = None,
) -> None:
    """Write a comparison's tables and its plot.

    The files are comparison.md, .tex, .csv, .json and .svg, and comparison-differences.csv.

    Args:
        comparison: The result of `compare`.
        folder: The folder for the files. It is made if it does not exist.
        runs: The folders of each method's training runs, whose learning curves go to curves.svg.

    Raises:
        TypeError: If `comparison` is another kind of result.
        ValueError: If the folder has a file of one of these names that no comparison wrote.
    """
    if not isinstance(comparison, Comparison):
        raise TypeError(f"expected a Comparison, not {type(comparison).__name__}")
    tables = tables_of(comparison)
    texts = (
        "\n".join(map(markdown, tables)),
        "\n".join(map(latex, tables)),
        csv_of(comparison.groups),
        csv_of(comparison.differences) if comparison.differences else _NO_DIFFERENCES,
        f"{to_json(comparison)}\n",
        render("comparison.svg", run=comparison),
        curves_plot({name: list(map(user_path, one)) for name, one in (runs or {}).items()}),
    )
    files = zip(FILES, FILES.values(), texts, strict=True)
    write_over_our_own(
        user_path(folder), ((name, mark, text) for name, mark, text in files if text)
    )


def _checked(groups: Mapping[str, Named | Iterable[Named]]) -> dict[str, list[Named]]:
    if not isinstance(groups, Mapping) or not 1 <= len(groups) <= MAX_GROUPS:
        raise ValueError(
            f"groups must be a dict of 1 to {MAX_GROUPS} names, each with a list of agents"
        )
    agents = {name: listed(given) for name, given in groups.items()}
    for name, seeds in agents.items():
        if not (isinstance(name, str) and name.strip() and len(name) <= MAX_GIVEN_NAME):
            raise ValueError(
                f"a group's name must be text of 1 to {MAX_GIVEN_NAME:,} characters, "
                f"not {name!r:.60}"
            )
        if not 1 <= len(seeds) <= MAX_SEEDS:
            raise ValueError(f"group {name!r} needs 1 to {MAX_SEEDS} agents, not {len(seeds)}")
        keys = (resolved(player) or id(player) for _, player in map(split_name, seeds))
        agents[name] = list(dict(zip(keys, seeds, strict=True)).values())
        if len(agents[name]) < len(seeds):
            warnings.warn(f"group {name!r} lists an agent twice: it is one seed", stacklevel=3)
    return agents


def _run_folder(agent: Named) -> Path | None:
    """The training run that an agent's policy file lies in."""
    spec = split_name(agent)[1]
    policy = parse_spec(spec).policy if isinstance(spec, str | os.PathLike) else None
    if policy is None or policy.stem not in ("policy", "best"):
        return None
    return policy.parent if policy.with_name("config.toml").exists() else None
