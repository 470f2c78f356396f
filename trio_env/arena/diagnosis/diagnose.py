"""`diagnose`: which kind of decision costs an agent its games."""

import itertools
from collections.abc import Iterable

from trio_env.arena.diagnosis.coaching import KINDS, coached_by
from trio_env.arena.diagnosis.findings import Diagnosis, Example, Mistake, Part
from trio_env.arena.diagnosis.mistakes import MISTAKES
from trio_env.arena.diagnosis.review import (
    EXAMPLES_A_FINDING,
    FirstGames,
    MistakeCount,
    Moment,
    turning_points,
)
from trio_env.arena.reports.exports import to_json, write_over_our_own
from trio_env.arena.running.calls import Caller, total_usage
from trio_env.arena.running.matches import Match, Outcomes, Shard, table_of
from trio_env.arena.running.recording import check_replaceable, record_of, write_games
from trio_env.arena.running.roster import Roster
from trio_env.arena.running.run import Progress, Run
from trio_env.arena.running.tally import Tally
from trio_env.arena.statistics.counts import counts_of
from trio_env.arena.statistics.results import (
    evaluation_of,
    paired_difference,
)
from trio_env.engine.actions import ACTION_NAMES
from trio_env.engine.settings import Settings
from trio_env.records import GameRecord
from trio_env.records.files import PathLike
from trio_env.records.names import Named
from trio_env.registry import default_agent

EXAMPLES, DIAGNOSIS = "examples.jsonl", "diagnosis.json"


def diagnose(
    agent: Named,
    against: Named | Iterable[Named] = "bayes",
    settings: Settings | str = "simple-3",
    deals: int = 1000,
    seed: int = 0,
    *,
    coach: Named | None = None,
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
) -> Diagnosis:
    """Find the kinds of decision that cost an agent its games.

    The same deals are played by the agent alone, by the coach alone, and by the agent with the
    coach making one kind of decision for it.

    Args:
        agent: A spec such as "bayes" or a policy's path, an object with `act(view)`, or a class or
            function that makes one. `{name: agent}` gives it a name in the results.
        against: One agent for all other sides, or a list with one for each.
        settings: The table, as a `Settings` or its name.
        deals: The number of deals.
        seed: The seed that chooses the deals and the agents' random draws.
        coach: The agent that takes over one kind of decision at a time. By default it is
            `"champion"`, or `"bayes"` on a table of another size.
        partner: The agent in the team's other seat. By default the agent is its own partner.
        max_turns: The number of turns after which a game is truncated. By default the table's.
        workers: The number of processes that play. None takes every core that this process may
            use, if the work is long enough. The result does not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then play instead.
        out: A folder that keeps the finished games, and gets example games and a JSON file.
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
        What the agent gains from each kind of help, and how often it makes plain mistakes.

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
    coach = default_agent(table) if coach is None else coach
    pupil, teacher, opponents = roster.add(agent), roster.add(coach), roster.add_opponents(against)
    mate = None if partner is None else roster.add(partner)
    kinds = [kind for kind in KINDS if table.teams or kind != "swap"]
    matches = [
        Match(table, player, opponents, deals, seed, keep_moves=True, partner=mate)
        for player in (pupil, teacher, *(coached_by(pupil, teacher, kind) for kind in kinds))
    ]
    if run.out is not None and (run.out / EXAMPLES).exists():
        check_replaceable(run.out / EXAMPLES)
    games = {match.agent: FirstGames(match) for match in matches}
    counts = {match.agent: MistakeCount() for match in matches[:2]}

    def review(shard: Shard, outcomes: Outcomes) -> None:
        games[shard.match.agent].add(shard, outcomes)
        if shard.match.agent in counts:
            counts[shard.match.agent].add(shard, outcomes)

    alone, coachs, *coached = run.play(matches, review, (EXAMPLES, DIAGNOSIS))
    examples = _Examples(games[pupil])
    parts, gains = [], [paired_difference(tally, alone) for tally in coached]
    ranked = sorted(zip(kinds, gains, coached, strict=True), key=lambda row: -row[1].value)
    for kind, gain, tally in ranked:
        moments = turning_points(games[pupil], games[tally.match.agent], kind)
        shown = examples.add(kind, moments) if gain.ci95[0] > 0 else []
        counted = counts_of([alone, tally])
        parts.append(Part(kind, *gain, KINDS[kind].words, shown, **counted))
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
    diagnosis = _summary([alone, coachs, *coached], parts, mistakes)
    if run.out is not None:
        write_games(run.out / EXAMPLES, examples.records)
        write_over_our_own(run.out, [(DIAGNOSIS, '"coach"', f"{to_json(diagnosis)}\n")])
    return diagnosis


def _frequency(count: MistakeCount, name: str) -> tuple[int, int, float]:
    return count.made[name], count.chances[name], count.made[name] / max(count.chances[name], 1)


def _summary(tallies: list[Tally], parts: list[Part], mistakes: list[Mistake]) -> Diagnosis:
    own, standard = map(evaluation_of, tallies[:2])
    return Diagnosis(
        agent=own.agent,
        coach=standard.agent,
        against=own.against,
        partner=own.partner,
        table=own.table,
        max_turns=own.max_turns,
        seed=own.seed,
        deals=own.deals,
        fair_share=own.fair_share,
        win_rate=own.win_rate,
        ci95=own.ci95,
        coach_win_rate=standard.win_rate,
        coach_ci95=standard.ci95,
        matches=[own, standard],
        parts=parts,
        mistakes=mistakes,
        stands_for=own.stands_for | standard.stands_for,
        usage=total_usage(one.usage for one in tallies),
        **counts_of(tallies),
    )


class _Examples:
    """The agent's own games, each with the move that it is there to show."""

    def __init__(self, games: FirstGames) -> None:
        self._games = games
        self.records: list[GameRecord] = []

    def add(self, finding: str, moments: Iterable[Moment]) -> list[Example]:
        kept, examples = (one for one in moments if one.game in self._games.played), []
        for game, move, seat, played, instead in itertools.islice(kept, EXAMPLES_A_FINDING):
            whole = self._games.played[game]
            self.records.append(
                record_of(self._games.match, game, *whole, finding=finding, move=move)
            )
            names = ACTION_NAMES[played], ACTION_NAMES[instead]
            examples.append(Example(len(self.records), move, seat, *names))
        return examples
