"""What a diagnosis came to."""

from dataclasses import dataclass, field

from trio_env import __version__
from trio_env._util.figures import interval, remarks
from trio_env.arena.running.calls import Usage
from trio_env.arena.statistics.counts import GameCounts
from trio_env.arena.statistics.results import Evaluation
from trio_env.engine.settings import ENV_VERSION


@dataclass(frozen=True)
class Example:
    """A move of the agent that shows a finding.

    Attributes:
        game: The game's number in the folder's file of examples, from 1.
        move: The number of moves that came before this one.
        seat: The agent's seat.
        played: The name of the action that the agent chose.
        instead: The name of a better action.
    """

    game: int
    move: int
    seat: int
    played: str
    instead: str


@dataclass(frozen=True)
class Part(GameCounts):
    """What the agent gains when the coach makes one kind of decision for it.

    Attributes:
        name: The kind of decision.
        gain: The win rate with the coach's help minus that without, paired by deal.
        ci95: The 95% interval of the gain.
        meaning: The kind of decision in words.
        examples: Games that the agent lost alone and won with this help, if the gain is clear.
        games: The number of games with and without this help.
        truncated: How many of them reached the limit on turns. They are not wins.
    """

    name: str
    gain: float
    ci95: tuple[float, float]
    meaning: str
    examples: list[Example]
    games: int
    truncated: int

    @property
    def is_clear(self) -> bool:
        """Whether the whole interval of the gain lies above 0."""
        return self.ci95[0] > 0


@dataclass(frozen=True)
class Mistake:
    """How often the agent and the coach make one kind of mistake, each in its own games.

    Attributes:
        name: The kind of mistake.
        meaning: The mistake in words.
        made: How often the agent made it.
        chances: The number of the agent's moves at which it could have made it.
        rate: `made` divided by `chances`, or 0 if there was no chance.
        coach_made: How often the coach made it.
        coach_chances: The number of the coach's moves at which it could have made it.
        coach_rate: `coach_made` divided by `coach_chances`, or 0 if there was no chance.
        examples: The first games in which the agent made it.
    """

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
class Diagnosis(GameCounts):
    """The kinds of decision that cost an agent its games.

    Attributes:
        agent: The agent's name.
        coach: The coach's name.
        against: The opponent's name. Different opponents are joined by " + ".
        partner: The partner's name. It is None without teams, or if the agent had both seats.
        table: The table's name.
        max_turns: The number of turns after which a game was truncated.
        seed: The seed that chose the deals.
        deals: The number of deals.
        games: The number of games in all matches.
        truncated: How many of them reached the limit on turns. They are not wins.
        draws: How many games were drawn, because the cards ran out.
        forfeits: How many games any side forfeited. Such a game is a win for every other side.
        own_forfeits: How many of those the agent's own side forfeited.
        fair_share: The win rate of an agent that is as good as its opponents.
        win_rate: The agent's win rate on its own.
        ci95: The 95% interval of that win rate.
        coach_win_rate: The coach's win rate on its own.
        coach_ci95: The 95% interval of that win rate.
        matches: The full results of the agent and of the coach, each on its own.
        parts: The gain for each kind of decision, the largest first.
        mistakes: The counts for each kind of mistake.
        stands_for: The spec behind each name that is not one itself.
        env: The version of the environment.
        package_version: The version of trio-env.
        usage: The calls, tokens and bad replies of each language model, by its name.
    """

    agent: str
    coach: str
    against: str
    partner: str | None
    table: str
    max_turns: int
    seed: int
    deals: int
    games: int
    truncated: int
    fair_share: float
    win_rate: float
    ci95: tuple[float, float]
    coach_win_rate: float
    coach_ci95: tuple[float, float]
    matches: list[Evaluation]
    parts: list[Part]
    mistakes: list[Mistake]
    stands_for: dict[str, str]
    env: str = ENV_VERSION
    package_version: str = __version__
    usage: dict[str, Usage] = field(default_factory=dict)

    def __str__(self) -> str:
        advice = [
            f"Work on {part.meaning}. There {self.coach} gains it {100 * part.gain:.1f} points "
            f"({interval(part.ci95, 'f', scale=100)}{remarks(part)})."
            for part in self.parts
            if part.is_clear
        ]
        nothing = f"In {self.deals:,} deals, {self.coach} is not clearly better at any one kind."
        own, coachs = (
            f"{one.win_rate:.1%} ({interval(one.ci95)}{remarks(one)})" for one in self.matches
        )
        summary = (
            f"Against {self.against} on {self.table}, {self.agent} wins {own} "
            f"and {self.coach} {coachs}{remarks(self, '; in all, ')}."
        )
        return "\n".join([summary, *(advice or [nothing])])
