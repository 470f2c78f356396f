"""`diagnose`: which kind of decision costs an agent its games."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from trio_env import __version__
from trio_env.arena.coaching import KINDS, Coached
from trio_env.arena.entrants import Named
from trio_env.arena.evaluation import opponents_of
from trio_env.arena.exports import to_json, write_over_our_own
from trio_env.arena.intervals import Estimate, mean_over_deals
from trio_env.arena.matches import Match, Outcomes, Shard
from trio_env.arena.mistakes import MISTAKES
from trio_env.arena.options import RunOptions, as_settings
from trio_env.arena.recording import check_replaceable, record_of
from trio_env.arena.results import Tally
from trio_env.arena.review import (
    EXAMPLES_A_FINDING,
    FirstGames,
    MistakeCount,
    Moment,
    turning_points,
)
from trio_env.arena.running import play_matches
from trio_env.engine.actions import ACTION_NAMES
from trio_env.engine.settings import ENV_VERSION, Settings
from trio_env.records import GameRecord, write_records

EXAMPLES, DIAGNOSIS = "examples.jsonl", "diagnosis.json"


@dataclass(frozen=True)
class Example:
    game: int  # in the folder's examples.jsonl, from 1
    move: int  # how many moves came before it
    seat: int
    played: str
    instead: str


@dataclass(frozen=True)
class Part:
    """What the agent gains when the coach makes one kind of decision for it."""

    name: str
    gain: float  # in win rate, paired by deal
    ci95: tuple[float, float]
    meaning: str
    examples: list[Example]

    @property
    def is_clear(self) -> bool:
        return self.ci95[0] > 0


@dataclass(frozen=True)
class Mistake:
    """A rate is over the moves at which the mistake could be made, each in its own games."""

    name: str
    meaning: str
    made: int
    chances: int
    rate: float
    coach_made: int
    coach_chances: int
    coach_rate: float
    examples: list[Example]


@dataclass(frozen=True)
class Diagnosis:
    agent: str
    coach: str
    against: str
    partner: str | None
    table: str
    max_turns: int
    seed: int
    deals: int
    games: int
    fair_share: float
    win_rate: float
    ci95: tuple[float, float]
    coach_win_rate: float
    coach_ci95: tuple[float, float]
    parts: list[Part]  # the largest gain first
    mistakes: list[Mistake]
    stands_for: dict[str, str]
    env: str = ENV_VERSION
    package_version: str = __version__

    def __str__(self) -> str:
        advice = [
            f"Work on {part.meaning}. There {self.coach} gains it {100 * part.gain:.1f} points "
            f"({100 * part.ci95[0]:.1f} to {100 * part.ci95[1]:.1f})."
            for part in self.parts
            if part.is_clear
        ]
        nothing = f"In {self.deals:,} deals, {self.coach} is not clearly better at any one kind."
        return "\n".join(
            [
                f"Against {self.against} on {self.table}, {self.agent} wins {self.win_rate:.1%} "
                f"and {self.coach} {self.coach_win_rate:.1%}.",
                *(advice or [nothing]),
            ]
        )


def diagnose(
    agent: Named,
    against: Named | Iterable[Named] = "bayes",
    settings: Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    *,
    coach: Named = "champion",
    partner: Named | None = None,
    max_turns: int | None = None,
    **options: Any,
) -> Diagnosis:
    """Play the same deals with `agent` alone, and with `coach` making each kind of decision for it.

    The other arguments are `evaluate`'s. The folder `out` also gets the example games and the JSON.
    """
    run, table = RunOptions.of("diagnose", options), as_settings(settings, max_turns)
    pupil, teacher = run.entrant(agent, [table]), run.entrant(coach, [table])
    opponents = opponents_of(against, table, run)
    mate = None if partner is None else run.entrant(partner, [table])
    kinds = [kind for kind in KINDS if table.teams or kind != "swap"]
    matches = [
        Match(table, player, opponents, deals, seed, keep_moves=True, partner=mate)
        for player in (pupil, teacher, *(Coached.pair(pupil, teacher, kind) for kind in kinds))
    ]
    if run.out is not None and (run.out / EXAMPLES).exists():
        check_replaceable(run.out / EXAMPLES)
    games = {match: FirstGames(match) for match in matches}
    counts = {match: MistakeCount() for match in matches[:2]}

    def review(shard: Shard, outcomes: Outcomes) -> None:
        games[shard.match].add(shard, outcomes)
        if shard.match in counts:
            counts[shard.match].add(shard, outcomes)

    alone, coachs, *coached = play_matches(matches, run, review, (EXAMPLES, DIAGNOSIS))
    examples = _Examples(games[alone.match])
    gains = [(kind, _gain(tally, alone), tally) for kind, tally in zip(kinds, coached, strict=True)]
    parts = []
    for kind, gain, tally in sorted(gains, key=lambda row: -row[1].value):
        moments = turning_points(games[alone.match], games[tally.match], kind)
        shown = examples.add(kind, moments) if gain.ci95[0] > 0 else []
        parts.append(Part(kind, *gain, KINDS[kind].words, shown))
    own, standard = counts.values()
    mistakes = [
        Mistake(
            name,
            words,
            *_frequency(own, name),
            *_frequency(standard, name),
            examples.add(name, own.first_moments[name]),
        )
        for name, words in MISTAKES.items()
    ]
    diagnosis = _summary(alone, coachs, len(matches), parts, mistakes)
    if run.out is not None:
        write_records(run.out / EXAMPLES, examples.records)
        write_over_our_own(run.out, [(DIAGNOSIS, '"coach"', f"{to_json(diagnosis)}\n")])
    return diagnosis


def _gain(coached: Tally, alone: Tally) -> Estimate:
    return mean_over_deals(coached.wins - alone.wins, alone.match.seatings, lowest=-1.0)


def _frequency(count: MistakeCount, name: str) -> tuple[int, int, float]:
    return count.made[name], count.chances[name], count.made[name] / max(count.chances[name], 1)


def _summary(
    alone: Tally, coachs: Tally, matches: int, parts: list[Part], mistakes: list[Mistake]
) -> Diagnosis:
    own, standard = alone.evaluation(), coachs.evaluation()
    return Diagnosis(
        agent=own.agent,
        coach=standard.agent,
        against=own.against,
        partner=own.partner,
        table=own.table,
        max_turns=own.max_turns,
        seed=own.seed,
        deals=own.deals,
        games=own.games * matches,
        fair_share=own.fair_share,
        win_rate=own.win_rate,
        ci95=own.ci95,
        coach_win_rate=standard.win_rate,
        coach_ci95=standard.ci95,
        parts=parts,
        mistakes=mistakes,
        stands_for=own.stands_for | standard.stands_for,
    )


class _Examples:
    """The agent's own games, each with the move that it is there to show."""

    def __init__(self, games: FirstGames) -> None:
        self._games = games
        self.records: list[GameRecord] = []

    def add(self, finding: str, moments: Iterable[Moment]) -> list[Example]:
        kept, examples = (one for one in moments if one.game in self._games.moves), []
        for game, move, seat, played, instead in itertools.islice(kept, EXAMPLES_A_FINDING):
            moves = self._games.moves[game]
            self.records.append(
                record_of(self._games.match, game, moves, finding=finding, move=move)
            )
            names = ACTION_NAMES[played], ACTION_NAMES[instead]
            examples.append(Example(len(self.records), move, seat, *names))
        return examples
