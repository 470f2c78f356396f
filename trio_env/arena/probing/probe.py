"""`probe`: the share of sure trios that an agent finds, by the age of the card that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trio_env._util.checks import check_int
from trio_env._util.figures import interval
from trio_env.agents.replies import Reply, asks_a_model
from trio_env.arena.probing.asking import moves_of
from trio_env.arena.probing.positions import VERSION, Position, probe_table, scored_positions
from trio_env.arena.running.calls import Caller, CapReached, Usage
from trio_env.arena.running.entrants import Entrant
from trio_env.arena.running.playing import AgentFailure
from trio_env.arena.running.run import Progress
from trio_env.arena.statistics.intervals import mean_over_deals
from trio_env.engine.settings import Settings
from trio_env.mixture import Mixture
from trio_env.records.names import Named


@dataclass(frozen=True)
class AgeResult:
    """The probe's result for the cards of one age.

    Attributes:
        age: How many turns ago the card was last shown.
        positions: The number of positions.
        accuracy: The share of them in which the agent revealed the card.
        ci95: The 95% interval of that share.
        chance: The share that random legal moves would find.
    """

    age: int
    positions: int
    accuracy: float
    ci95: tuple[float, float]
    chance: float


@dataclass(frozen=True)
class Probe:
    """The result of `probe`. It can be compared with another of the same `set` and `table`.

    Attributes:
        agent: The agent's name.
        set: The name and version of the set of positions.
        table: The table's name.
        positions: The number of positions that the agent answered.
        positions_in_set: The number of positions in the whole set.
        accuracy: The share of the answered ones in which it revealed the right card.
        ci95: The 95% interval of that share.
        chance: The share that random legal moves would find.
        by_age: The same figures for each age, youngest first.
        unanswered: The positions in which a language model named no legal move. They are misses.
        usage: A language model's calls, tokens and bad replies, under its name. Otherwise empty.
        stopped: Why a cap on calls or tokens ended the probe early, or None.
        stands_for: The spec that the agent's name stands for, if that is not the name itself.
    """

    agent: str
    set: str
    table: str
    positions: int
    positions_in_set: int
    accuracy: float
    ci95: tuple[float, float]
    chance: float
    by_age: tuple[AgeResult, ...]
    unanswered: int
    usage: dict[str, Usage]
    stopped: str | None
    stands_for: dict[str, str]

    def __str__(self) -> str:
        return (
            f"{self.agent} finds {self.accuracy:.1%} (95% interval {interval(self.ci95)}) of "
            f"{self.positions:,} sure trios on {self.table}; random moves find {self.chance:.1%}"
        )


def probe(
    agent: Named,
    settings: Settings | str = "simple-3",
    positions: int | None = None,
    *,
    concurrency: int = 1,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
    progress: Progress | None = None,
) -> Probe:
    """Measure how far back an agent remembers.

    In each position, two cards of a number lie face up, and the third was shown in an earlier turn.
    The right move reveals it. Each table has a fixed set of such positions, from real games.

    An agent that may have a memory is first asked about its seat's earlier views, oldest first, and
    those moves are not played. A language model, and an agent with `shareable = True`, are not.

    Args:
        agent: A spec such as "forgetful" or a policy's path, an object with `act(view)`, or a class
            or function that makes one. `{name: agent}` gives it a name in the results.
        settings: The table, as a `Settings` or its name.
        positions: Ask only this many, spread evenly over the ages. By default, ask all.
        concurrency: How many calls to a language model may be under way at once.
        max_calls: Stop before a language model gets more calls, and score the answers so far.
        max_total_tokens: Likewise for the tokens that it reads and writes.
        progress: A function that is called with the positions answered and the positions in all.

    Returns:
        The share of the positions in which the agent was right, overall and for each age.

    Raises:
        AgentFailure: If the agent raises an exception or chooses an illegal action.
        ValueError: If an argument is invalid, or if the agent cannot play this table.
    """
    table, caller = probe_table(settings), Caller(concurrency, max_calls, max_total_tokens)
    entrant = Entrant.of(agent, [table])
    if not entrant.is_model:
        caller.check_unused()
    if isinstance(entrant.source, Mixture) and any(map(asks_a_model, entrant.source._made)):
        raise ValueError("probe a language model by itself, and not in a mixture")
    scored = scored_positions(table)
    asked = scored[
        : None if positions is None else check_int("positions", positions, 1, len(scored))
    ]
    moves: dict[int, int | None] = {}
    replies: list[Reply] = []
    stopped = None
    try:
        for index, move in _moves(entrant, asked, caller, replies):
            moves[index] = move
            if progress:
                progress(len(moves), len(asked))
    except CapReached as cap:  # the calls that were paid for still give a score
        if not moves:
            raise
        stopped = str(cap)
    answers = [(asked[index], moves[index]) for index in sorted(moves)]
    ages = sorted({position.age for position, _ in answers})
    count, accuracy, ci95, chance = _figures(answers)
    return Probe(
        entrant.name,
        VERSION,
        table.name,
        count,
        len(scored),
        accuracy,
        ci95,
        chance,
        tuple(
            AgeResult(age, *_figures([one for one in answers if one[0].age == age])) for age in ages
        ),
        unanswered=sum(move is None for move in moves.values()),
        usage={entrant.name: Usage.of(entrant.source.version, replies)} if replies else {},
        stopped=stopped,
        stands_for=entrant.meanings(),
    )


def _moves(
    entrant: Entrant, positions: Sequence[Position], caller: Caller, replies: list[Reply]
) -> Iterator[tuple[int, int | None]]:
    """Each position's index, and the move there. A language model's replies go to `replies`."""
    views = [position.view for position in positions]
    if entrant.is_model:
        for index, decision in caller.decide_all(entrant.source, views):
            replies += decision.replies
            yield index, decision.action
        return
    try:
        yield from enumerate(moves_of(entrant, views))
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise AgentFailure(f"agent {entrant.name!r} failed in the probe: {cause}") from error


def _figures(
    answers: Sequence[tuple[Position, int | None]],
) -> tuple[int, float, tuple[float, float], float]:
    found = np.array([move in position.answers for position, move in answers], np.int64)
    chances = [len(one.answers) / len(one.view.legal_actions) for one, _ in answers]
    return len(found), *mean_over_deals(found, 1), float(np.mean(chances))
