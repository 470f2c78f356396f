"""Validation and final scores: with the config's partners, on deals that training never draws."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from trio_env import Agent, Settings
from trio_env.arena import Evaluation, evaluate
from trio_env.arena.running.run import MAX_DEALS
from trio_env.engine.streams import Purpose
from trio_training.config import SELF, SNAPSHOTS, Config
from trio_training.named_agents import NamedAgents


class Validation(NamedTuple):
    times_fair_share: float
    margin95: float
    truncated: float  # the share of the games that were cut off


def check_deals(config: Config) -> None:
    for key in ("deals", "final_deals"):
        if getattr(config.evaluation, key) > MAX_DEALS:
            raise ValueError(f"evaluation.{key} is past the limit of {MAX_DEALS:,} deals")


def validate(agent: Agent, config: Config, agents: NamedAgents) -> Validation:
    """The agent's score, always on the same deals.

    Tables count alike, and a table's partners by their weights.
    """
    deals = math.ceil(config.evaluation.deals / len(config.tables))
    against, total, margins = agents[config.evaluation.against], 0.0, []
    truncated = games = 0
    for table in config.settings():
        margin = 0.0
        for partner, share in _partners(config, table).items():
            mate = None if partner is None else agents[partner]
            score = evaluate(
                agent, against, table, deals, config.seed, purpose=Purpose.VALIDATION, partner=mate
            )
            truncated, games = truncated + score.truncated, games + score.games
            total += share * score.win_rate / score.fair_share
            # The partners share their deals, so their margins may add up in full.
            margin += share * (score.ci95[1] - score.ci95[0]) / 2 / score.fair_share
        margins.append(margin)
    return Validation(total / len(margins), math.hypot(*margins) / len(margins), truncated / games)


def final_scores(
    agent: Agent | str,
    config: Config,
    agents: NamedAgents,
    seed: int,
    purpose: Purpose = Purpose.EVALUATION,
) -> Iterator[Evaluation]:
    deals, max_turns = config.evaluation.final_deals, config.evaluation.final_max_turns
    for against in config.evaluation.final_against:
        for table in config.settings(max_turns):
            for partner in _partners(config, table):
                mate = None if partner is None else agents[partner]
                yield evaluate(
                    agent, agents[against], table, deals, seed, partner=mate, purpose=purpose
                )


def _partners(config: Config, table: Settings) -> dict[str | None, float]:
    """Each partner's share. None is the policy itself, which also stands for its snapshots."""
    shares: dict[str | None, float] = {}
    for spec, weight in config.partner.items():
        key = spec if table.teams and spec not in (SELF, SNAPSHOTS) else None
        shares[key] = shares.get(key, 0.0) + weight / sum(config.partner.values())
    return shares
