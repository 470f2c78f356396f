"""What a comparison of methods came to."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trio_env import __version__
from trio_env._native.structs import Array
from trio_env._util.figures import interval, interval_in_points, points, remarks
from trio_env.arena.running.calls import Usage, total_usage
from trio_env.arena.statistics.counts import GameCounts, summed
from trio_env.arena.statistics.results import Evaluation
from trio_env.arena.statistics.seeds import difference_over_seeds, mean_over_seeds
from trio_env.engine.settings import ENV_VERSION

Seeds = Sequence[Sequence[Evaluation]]  # [seed][match]

_INTERVAL_OVER = ("deals", "one group's seeds and deals", "seeds and deals")


@dataclass(frozen=True)
class Group(GameCounts):
    """The result of one method, which has an agent for each seed.

    Attributes:
        name: The group's name.
        win_rate: The mean of its agents' win rates.
        ci95: The 95% interval of that mean.
        interval_over: What the intervals cover: "seeds and deals", or "deals" for one seed.
        score: The win rate divided by the fair share, averaged over the matches and the agents.
        score_ci95: The 95% interval of the score.
        agents: The names of its agents.
        win_rates: Each agent's win rate. On a suite, it is the mean over the matches.
        games: The number of games of all its agents.
        truncated: How many of them reached the limit on turns. They are not wins.
        matches: The result of each agent in each match, agent by agent.
    """

    name: str
    win_rate: float
    ci95: tuple[float, float]
    interval_over: str
    score: float
    score_ci95: tuple[float, float]
    agents: list[str]
    win_rates: list[float]
    games: int
    truncated: int
    matches: list[Evaluation] = field(repr=False)


@dataclass(frozen=True)
class GroupDifference(GameCounts):
    """The lead of one group over another, on the same deals.

    Attributes:
        group: The name of the group that was given first.
        other: The name of the other one.
        difference: The win rate of `group` minus that of `other`.
        ci95: The 95% interval of the difference.
        interval_over: What the interval covers: "seeds and deals", "deals" if each group has one
            seed, or "one group's seeds and deals".
        better: The name of the better group, or None if the interval contains 0.
        games: The number of games of both groups.
        truncated: How many of them reached the limit on turns. They are not wins.
    """

    group: str
    other: str
    difference: float
    ci95: tuple[float, float]
    interval_over: str
    better: str | None
    games: int
    truncated: int


@dataclass(frozen=True)
class Comparison(GameCounts):
    """The result of `compare`.

    Attributes:
        groups: The result of each group, in the order in which they were given.
        differences: The lead within each pair of groups.
        suite: The suite's name, or None.
        against: The opponents' names, one for each different match.
        partners: The partners' names. It is empty if each agent was its own partner.
        tables: The tables' names.
        max_turns: The number of turns after which a game was truncated.
        seed: The seed that chose the deals.
        deals: The number of deals on each table.
        games: The number of games of all groups.
        truncated: How many of them reached the limit on turns. They are not wins.
        draws: How many games were drawn, because the cards ran out.
        forfeits: How many games any side forfeited. Such a game is a win for every other side.
        own_forfeits: How many of those the agent's own side forfeited.
        fair_share: The win rate of an agent that is as good as its opponents.
        stands_for: The spec behind each name that is not one itself.
        usage: The calls, tokens and bad replies of each language model, by its name.
        env: The version of the environment.
        package_version: The version of trio-env.
    """

    groups: list[Group]
    differences: list[GroupDifference]
    suite: str | None
    against: list[str]
    partners: list[str]
    tables: list[str]
    max_turns: int
    seed: int
    deals: int
    games: int
    truncated: int
    fair_share: float
    stands_for: dict[str, str]
    usage: dict[str, Usage]
    env: str = ENV_VERSION
    package_version: str = __version__

    def __str__(self) -> str:
        groups = (
            f"{one.name} wins {one.win_rate:.1%} "
            f"(95% interval over {one.interval_over} {interval(one.ci95)}){remarks(one)}"
            for one in self.groups
        )
        leads = (
            f"{one.group} minus {one.other} is {points(one.difference)} points "
            f"(95% interval over {one.interval_over} {interval_in_points(one.ci95)}){remarks(one)}"
            for one in self.differences
        )
        return "\n".join([self.conditions, *groups, *leads])

    @property
    def conditions(self) -> str:
        """A sentence that says what was played."""
        if self.suite:
            where = f"On the suite {self.suite}"
        else:
            partners = "".join(f" with {partner}" for partner in self.partners)
            where = f"On {', '.join(self.tables)}{partners} against {', '.join(self.against)}"
            where += f", in {self.deals:,} deals from seed {self.seed}"
        return f"{where}; the fair share is {self.fair_share:.1%}."


def comparison_of(
    groups: Mapping[str, Sequence[Evaluation | Sequence[Evaluation]]], suite: str | None = None
) -> Comparison:
    """From each seed's result, or its result in each of several matches."""
    seeds = {
        name: [[one] if isinstance(one, Evaluation) else one for one in results]
        for name, results in groups.items()
    }
    everyone = list(itertools.chain(*seeds.values()))
    first, played = everyone[0], list(itertools.chain(*everyone))
    if any(list(map(_deals_of, one)) != list(map(_deals_of, first)) for one in everyone):
        raise ValueError("results compare only if they are on the same tables and deals")
    results = {name: _group(name, seeds[name]) for name in seeds}
    return Comparison(
        groups=list(results.values()),
        differences=[
            _difference(results[one], results[other], seeds[one], seeds[other])
            for one, other in itertools.combinations(seeds, 2)
        ],
        suite=suite,
        against=list(dict.fromkeys(one.against for one in played)),
        partners=list(dict.fromkeys(one.partner for one in played if one.partner)),
        tables=list(dict.fromkeys(one.table for one in first)),
        max_turns=first[0].max_turns,
        seed=first[0].seed,
        deals=first[0].deals,
        fair_share=math.fsum(one.fair_share for one in first) / len(first),
        stands_for={name: spec for one in played for name, spec in one.stands_for.items()},
        usage=total_usage(one.usage for one in played),
        **summed(played),
    )


def _deals_of(result: Evaluation) -> tuple[str, int, int]:
    return result.table, result.seed, result.deals


def _wins(seeds: Seeds, weights: Sequence[int] | None = None) -> tuple[Array, int]:
    """The weighted mean over the matches, as whole numbers [seed, deal] and their maximum."""
    weights = weights or [1] * len(seeds[0])
    common = math.lcm(*(one.games // one.deals for matches in seeds for one in matches))
    wins = [
        sum(
            np.int64(weight * common * one.deals // one.games) * one.wins_by_deal
            for one, weight in zip(matches, weights, strict=True)
        )
        for matches in seeds
    ]
    return np.array(wins), common * sum(weights)


def _group(name: str, seeds: Seeds) -> Group:
    wins, out_of = _wins(seeds)
    sides = [round(1 / one.fair_share) for one in seeds[0]]
    (share, (low, high)), most = mean_over_seeds(*_wins(seeds, sides)), sum(sides) / len(sides)
    played = list(itertools.chain(*seeds))
    return Group(
        name,
        *mean_over_seeds(wins, out_of),
        interval_over=_INTERVAL_OVER[2 * (len(seeds) > 1)],
        score=share * most,
        score_ci95=(low * most, high * most),
        agents=[matches[0].agent for matches in seeds],
        win_rates=(wins.sum(1) / (out_of * wins.shape[1])).tolist(),
        matches=played,
        **summed(played),
    )


def _difference(group: Group, other: Group, seeds: Seeds, others: Seeds) -> GroupDifference:
    wins, out_of = _wins([*seeds, *others])
    lead = difference_over_seeds(wins[: len(seeds)], wins[len(seeds) :], out_of)
    return GroupDifference(
        group.name,
        other.name,
        *lead,
        interval_over=_INTERVAL_OVER[(len(seeds) > 1) + (len(others) > 1)],
        better=group.name if lead.ci95[0] > 0 else other.name if lead.ci95[1] < 0 else None,
        **summed([group, other]),
    )
