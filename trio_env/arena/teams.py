"""`crossplay`: who plays well with whom."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trio_env import __version__
from trio_env.arena.entrants import Named, what_names_stand_for
from trio_env.arena.evaluation import opponents_of
from trio_env.arena.exports import to_json, write_over_our_own
from trio_env.arena.intervals import mean_over_deals
from trio_env.arena.matches import Match
from trio_env.arena.options import RunOptions, as_settings
from trio_env.arena.report import render
from trio_env.arena.results import Evaluation, Tally
from trio_env.arena.round_robin import field_of
from trio_env.arena.running import play_matches
from trio_env.engine.settings import ENV_VERSION, Settings

PICTURE, _DATA = "crossplay.svg", "crossplay.json"


@dataclass(frozen=True)
class Teammate:
    """An agent's win rate over its teams with each of the others."""

    agent: str
    win_rate: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class CrossPlay:
    agents: list[str]
    against: str
    table: str
    max_turns: int
    seed: int
    deals: int
    games: int
    fair_share: float
    win_rates: dict[str, dict[str, float]]  # agent -> partner -> the team's win rate
    with_others: list[Teammate]  # best first
    matches: list[Evaluation]  # one for each team, whichever of the two is named first
    stands_for: dict[str, str]
    env: str = ENV_VERSION
    package_version: str = __version__

    def match(self, agent: str, partner: str) -> Evaluation:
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
    **options: Any,
) -> CrossPlay:
    """Evaluate each agent with each as its partner, itself included, on the same deals.

    `options` are the fields of `RunOptions`. The folder `out` also gets the picture and the JSON.
    """
    run, table = RunOptions.of("crossplay", options), as_settings(settings, max_turns)
    entrants = field_of("cross-play", agents, [table], run)
    opponents = opponents_of(against, table, run)
    keep_moves = run.records is not None
    matches = [
        Match(
            table,
            agent,
            opponents,
            deals,
            seed,
            keep_moves=keep_moves,
            partner=None if partner is agent else partner,
        )
        for agent, partner in itertools.combinations_with_replacement(entrants, 2)
    ]
    tallies = play_matches(matches, run, writes=(PICTURE, _DATA))
    names, results = [one.name for one in entrants], [tally.evaluation() for tally in tallies]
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
        games=sum(one.games for one in results),
        fair_share=results[0].fair_share,
        win_rates=win_rates,
        with_others=sorted(teammates, key=lambda one: -one.win_rate),
        matches=results,
        stands_for=what_names_stand_for([*entrants, *opponents]),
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
    wins = np.sum([tally.wins for tally in teams], axis=0)
    return Teammate(name, *mean_over_deals(wins, sum(tally.match.seatings for tally in teams)))
