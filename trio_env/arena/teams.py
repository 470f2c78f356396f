"""`crossplay`: who plays well with whom."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field

from trio_env import __version__
from trio_env.arena.reports.exports import to_json, write_over_our_own
from trio_env.arena.reports.pages import render
from trio_env.arena.running.calls import Caller, Usage, total_usage
from trio_env.arena.running.entrants import what_names_stand_for
from trio_env.arena.running.matches import Match, table_of
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.counts import GameCounts, counts_of
from trio_env.arena.statistics.results import (
    Evaluation,
    evaluation_of,
    pooled_win_rate,
)
from trio_env.engine.settings import ENV_VERSION, Settings
from trio_env.records.files import PathLike
from trio_env.records.names import Named

PICTURE, _DATA = "crossplay.svg", "crossplay.json"


@dataclass(frozen=True)
class Teammate(GameCounts):
    """An agent's win rate over its teams with each of the others.

    Attributes:
        agent: The agent's name.
        win_rate: The share of these teams' games that they won.
        ci95: The 95% interval of the win rate.
        games: The number of these games.
        truncated: How many of them reached the limit on turns. They are not wins.
    """

    agent: str
    win_rate: float
    ci95: tuple[float, float]
    games: int
    truncated: int


@dataclass(frozen=True)
class CrossPlay(GameCounts):
    """The result of putting each agent in a team with each.

    Attributes:
        agents: The agents' names.
        against: The opponent's name. Different opponents are joined by " + ".
        table: The table's name.
        max_turns: The number of turns after which a game was truncated.
        seed: The seed that chose the deals.
        deals: The number of deals.
        games: The number of games of all teams.
        truncated: How many of them reached the limit on turns. They are not wins.
        draws: How many games were drawn, because the cards ran out.
        forfeits: How many games any side forfeited. Such a game is a win for every other side.
        own_forfeits: How many of those the agent's own side forfeited.
        fair_share: The win rate of a team that is as good as its opponents.
        win_rates: Each team's win rate, as `win_rates[agent][partner]`.
        with_others: Each agent's result with partners other than itself, best first.
        matches: The result of each team.
        stands_for: The spec behind each name that is not one itself.
        env: The version of the environment.
        package_version: The version of trio-env.
        usage: The calls, tokens and bad replies of each language model, by its name.
    """

    agents: list[str]
    against: str
    table: str
    max_turns: int
    seed: int
    deals: int
    games: int
    truncated: int
    fair_share: float
    win_rates: dict[str, dict[str, float]]
    with_others: list[Teammate]
    matches: list[Evaluation]
    stands_for: dict[str, str]
    env: str = ENV_VERSION
    package_version: str = __version__
    usage: dict[str, Usage] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n".join(map(str, self.matches))

    def match(self, agent: str, partner: str) -> Evaluation:
        """Look up one team. The order of the two names does not matter.

        Args:
            agent: One agent's name.
            partner: Its partner's name, which may be the same.

        Returns:
            The result of that team.

        Raises:
            KeyError: If there was no such team.
        """
        return self._teams[frozenset([agent, partner])]

    @functools.cached_property
    def _teams(self) -> dict[frozenset[str], Evaluation]:
        return {frozenset([one.agent, one.partner or one.agent]): one for one in self.matches}


def crossplay(
    agents: Iterable[Named],
    against: Named | Iterable[Named] = "bayes",
    settings: Settings | str = "simple-4-teams",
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
) -> CrossPlay:
    """Evaluate each agent with each as its partner, itself included, on the same deals.

    Args:
        agents: A list of 2 to 64 agents, or a dict from names to agents. `evaluate` says what an
            agent can be.
        against: One agent for all other teams, or a list with one for each.
        settings: A table with teams, as a `Settings` or its name.
        deals: The number of deals.
        seed: The seed that chooses the deals and the agents' random draws.
        max_turns: The number of turns after which a game is truncated. By default the table's.
        workers: The number of processes that play. None takes every core that this process may
            use, if the work is long enough. The result does not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        out: A folder that keeps the finished games, and gets a picture and a JSON file.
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
        The win rate of each team, and of each agent with the others.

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
    entrants, opponents = roster.add_field("cross-play", agents), roster.add_opponents(against)
    matches = [
        Match(table, agent, opponents, deals, seed, partner=None if partner is agent else partner)
        for agent, partner in itertools.combinations_with_replacement(entrants, 2)
    ]
    tallies = run.play(matches, writes=(PICTURE, _DATA))
    names, results = [one.name for one in entrants], [evaluation_of(tally) for tally in tallies]
    win_rates: dict[str, dict[str, float]] = {name: {} for name in names}
    for one in results:
        partner = one.partner or one.agent
        win_rates[one.agent][partner] = win_rates[partner][one.agent] = one.win_rate
    teammates = [_with_others(name, tallies) for name in names]
    result = CrossPlay(
        agents=names,
        against=results[0].against,
        table=table.name,
        max_turns=table.max_turns,
        seed=results[0].seed,
        deals=results[0].deals,
        fair_share=results[0].fair_share,
        win_rates=win_rates,
        with_others=sorted(teammates, key=lambda one: -one.win_rate),
        matches=results,
        stands_for=what_names_stand_for([*entrants, *opponents]),
        usage=total_usage(one.usage for one in tallies),
        **counts_of(tallies),
    )
    if run.out is not None:
        picture = PICTURE, "Who plays well with whom", render(PICTURE, run=result)
        data = _DATA, '"with_others"', f"{to_json(result)}\n"
        write_over_our_own(run.out, [picture, data])
    return result


def _with_others(name: str, tallies: list[Tally]) -> Teammate:
    teams = [
        tally
        for tally in tallies
        if tally.match.partner and name in (tally.match.agent.name, tally.match.partner.name)
    ]
    return Teammate(name, *pooled_win_rate(teams), **counts_of(teams))
