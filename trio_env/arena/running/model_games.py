"""Games in which a language model has a seat. They are played one to a thread, in this process."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence

from trio_env.agents.replies import Decision, ModelAgent
from trio_env.arena.running.calls import Caller
from trio_env.arena.running.entrants import ask_model
from trio_env.arena.running.matches import Answer, Outcomes, Shard
from trio_env.arena.running.playing import deal, failure, outcome_columns, seat
from trio_env.arena.running.store import Store
from trio_env.arena.running.transcripts import Transcript, outcomes_of
from trio_env.games.seated import AgentError
from trio_env.knowledge.view import View


class ModelGames:
    """A shard is one deal here, and each of its games is stored on its own."""

    def __init__(self, shards: Sequence[Shard], caller: Caller, store: Store) -> None:
        self._caller, self._store = caller, store
        self.unfinished: list[tuple[Shard, int]] = []  # with the seating
        self._finished: defaultdict[Shard, dict[int, Transcript]] = defaultdict(dict)
        for shard, seating in ((one, at) for one in shards for at in range(one.games)):
            if (stored := store.load_transcript(shard, seating)).outcome:
                self._finished[shard][seating] = stored
            else:
                self.unfinished.append((shard, seating))

    def play(self) -> Generator[tuple[Shard, Outcomes | None], None, None]:
        """The shard of each game as it ends, with its outcomes if that was its last game."""
        with contextlib.closing(self._caller.map(self._play, self.unfinished)) as done:
            for (shard, seating), transcript in done:
                self._store.save_transcript(shard, seating, transcript)
                games = self._finished[shard]
                games[seating] = transcript
                if len(games) < shard.games:
                    yield shard, None
                else:
                    del self._finished[shard]
                    yield shard, outcomes_of([games[one] for one in sorted(games)])

    def _play(self, game: tuple[Shard, int]) -> Transcript:
        keep = functools.partial(self._store.save_transcript, *game)
        return _ModelGame(self._caller, self._store.load_transcript(*game), keep).play(*game)


class _ModelGame:
    """A resumed game starts again, so that other agents remember it, but with stored answers."""

    def __init__(
        self, caller: Caller, stored: Transcript, keep: Callable[[Transcript], object]
    ) -> None:
        self._caller, self._stored, self._keep = caller, stored, keep
        self._now = Transcript()

    def play(self, shard: Shard, seating: int) -> Transcript:
        now, seated = self._now, seat(shard, seating)
        first_side = deal(shard, seated.all + seating, seated)
        ask_model.set(self._ask)  # for this thread
        while not seated.over[0]:
            try:
                [action] = seated.move_agents()[1].tolist()
                now.moves += [action] * (action >= 0)
            except AgentError as error:
                if not self._has_given_up():
                    raise failure(shard, seating, seated, error) from error.__cause__
                seated.forfeit(seated.all)
        columns = [int(column[0]) for column in (first_side, *outcome_columns(seated))]
        now.outcome = columns[0], columns[1], columns[2], columns[3]
        return now

    def _ask(self, name: str, model: ModelAgent, view: View) -> int | None:
        now = self._now

        def note(decision: Decision) -> None:
            now.answers.append(Answer(len(now.moves), name, model.version, decision))

        def keep(decision: Decision) -> None:
            note(decision)
            self._keep(now)

        if decision := self._stored.decision_after(now.moves, name):
            note(decision)
            return decision.action
        return self._caller.decide(model, view, keep).action

    def _has_given_up(self) -> bool:
        latest = (one for one in self._now.answers if one.move == len(self._now.moves))
        return any(one.decision.action is None for one in latest)
