"""`Caller`: the calls to language models, several at a time and within a run's caps."""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from trio_env._util.checks import check_int
from trio_env.agents.replies import CALLS_A_MOVE, FAULTS, Decision, ModelAgent, Reply
from trio_env.knowledge.view import View

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_CONCURRENCY = 1000  # the connections of the `openai` client
_SECONDS_A_WAIT = 0.2  # on Windows, Ctrl-C does not end a wait


class CapReached(ValueError):
    """A run stopped at its cap on calls or tokens. If it has a folder, it can be resumed."""


@dataclass(frozen=True)
class Usage:
    """What a language model's moves took, and what was wrong with its replies.

    Attributes:
        version: The version of the prompts' wording, on which scores depend.
        calls: The number of calls that the model answered.
        prompt_tokens: The tokens that it read.
        completion_tokens: The tokens that it wrote.
        calls_without_usage: The calls for which the server gave no count of tokens.
        empty: The replies with no text.
        cut_off: The replies that reached the limit on tokens before they named a move.
        unparsable: The other replies that named no move.
        illegal: The replies that named an illegal move.
    """

    version: str
    calls: int
    prompt_tokens: int
    completion_tokens: int
    calls_without_usage: int
    empty: int
    cut_off: int
    unparsable: int
    illegal: int

    @classmethod
    def of(cls, version: str, replies: Iterable[Reply]) -> "Usage":
        """Count a model's replies.

        Args:
            version: The version of the prompts' wording.
            replies: One reply for each call.

        Returns:
            Their counts.
        """
        replies = list(replies)
        return cls(
            version,
            len(replies),
            sum(one.prompt_tokens or 0 for one in replies),
            sum(one.completion_tokens or 0 for one in replies),
            sum(map(_lacks_usage, replies)),
            **{fault: sum(one.fault == fault for one in replies) for fault in FAULTS},
        )

    def __str__(self) -> str:
        uncounted = self.calls_without_usage
        faults = (f"{getattr(self, fault):,} {fault.replace('_', ' ')}" for fault in FAULTS)
        return (
            f"{self.calls:,} calls with {self.version} prompts; "
            f"{self.prompt_tokens:,} tokens read and {self.completion_tokens:,} written"
            f"{f', without {uncounted:,} calls that the server did not count' * bool(uncounted)}; "
            f"bad replies: {', '.join(faults)}"
        )


def total_usage(parts: Iterable[dict[str, Usage]]) -> dict[str, Usage]:
    """For each model's name."""
    total: dict[str, Usage] = {}
    for name, usage in (item for part in parts for item in part.items()):
        if name in total:
            pairs = list(zip(vars(total[name]).values(), vars(usage).values(), strict=True))
            usage = Usage(usage.version, *(one + other for one, other in pairs[1:]))
        total[name] = usage
    return dict(sorted(total.items()))


def _lacks_usage(reply: Reply) -> bool:
    return reply.prompt_tokens is None or reply.completion_tokens is None


class Caller:
    """Each job has a thread, but they take turns: only their calls run at the same time.

    So other agents need not be thread-safe. The first error stops all further calls.
    """

    def __init__(
        self,
        concurrency: int = 1,
        max_calls: int | None = None,
        max_total_tokens: int | None = None,
    ) -> None:
        self._concurrency = check_int("concurrency", concurrency, 1, MAX_CONCURRENCY)
        if max_calls is not None:
            check_int("max_calls", max_calls, CALLS_A_MOVE)
        if max_total_tokens is not None:
            check_int("max_total_tokens", max_total_tokens, 1)
        self._max_calls, self._max_tokens = max_calls, max_total_tokens
        self._turn = threading.Condition(threading.Lock())
        self._calls = self._tokens = self._moves_under_way = 0
        self._most_tokens = 0  # that one move has taken
        self._error: BaseException | None = None
        self._is_abandoned = False

    def check_unused(self) -> None:
        """For a run with no language model."""
        if (self._concurrency, self._max_calls, self._max_tokens) != (1, None, None):
            raise ValueError(
                "concurrency and the caps on calls and tokens are for language models, such as "
                "chat, and none takes part. To play other agents in parallel, use workers"
            )

    def decide_all(
        self, agent: ModelAgent, views: Sequence[View]
    ) -> Generator[tuple[int, Decision], None, None]:
        """The number of each view and the decision for it, in the order in which they come."""
        return self.map(lambda number: self.decide(agent, views[number]), range(len(views)))

    def map(
        self, work: Callable[[Job], Result], jobs: Sequence[Job]
    ) -> Generator[tuple[Job, Result], None, None]:
        """In the order in which they finish. An error is raised once the calls under way end."""
        waiting, done = iter(jobs), queue.SimpleQueue[Any]()

        def serve() -> None:
            with self._turn:
                try:
                    for job in waiting:
                        self._check_going()
                        done.put((job, work(job)))
                except BaseException as error:
                    self._stop(error)
            done.put(None)

        threads = min(self._concurrency, len(jobs))
        try:
            for _ in range(threads):  # as daemons, so that Ctrl-C waits for no server
                threading.Thread(target=serve, daemon=True).start()
            while threads:
                try:
                    finished = done.get(timeout=_SECONDS_A_WAIT)
                except queue.Empty:
                    continue
                if finished is None:
                    threads -= 1
                else:
                    yield finished
        finally:
            self._is_abandoned |= threads > 0
        self._check_going()

    def decide(
        self, agent: ModelAgent, view: View, keep: Callable[[Decision], object] = lambda _: None
    ) -> Decision:
        """For a job of `map`. Other jobs go on during the call, and while `keep` stores it."""
        while not self._has_room():
            self._turn.wait()
        self._moves_under_way += 1
        self._turn.release()
        try:
            try:
                decision = agent.decide(view)
                if not self._is_abandoned:  # a later run may have the folder by now
                    keep(decision)
            finally:
                self._turn.acquire()
                self._moves_under_way -= 1
                self._turn.notify_all()
        except OSError as error:  # the server's fault or the disk's, and not the agent's
            self._stop(error)
            raise
        self._count(decision.replies)
        return decision

    def _has_room(self) -> bool:
        """Whether a move may begin, even if those under way take all that they may."""
        self._check_going()
        others = self._moves_under_way
        if self._max_calls and self._calls + CALLS_A_MOVE * (others + 1) > self._max_calls:
            cap = f"{self._max_calls:,} calls"
        elif self._max_tokens and (
            self._tokens + others * (self._most_tokens or self._max_tokens) >= self._max_tokens
        ):
            cap = f"{self._max_tokens:,} tokens"
        else:
            return True
        if others:
            return False
        spent = f"{self._calls:,} calls and {self._tokens:,} tokens"
        raise self._stop(CapReached(f"stopped at the cap of {cap}, after {spent}"))

    def _count(self, replies: Sequence[Reply]) -> None:
        tokens = sum((one.prompt_tokens or 0) + (one.completion_tokens or 0) for one in replies)
        self._calls, self._tokens = self._calls + len(replies), self._tokens + tokens
        self._most_tokens = max(self._most_tokens, tokens)
        if self._max_tokens and any(map(_lacks_usage, replies)):
            cause = "the model does not count its tokens, so a cap on them cannot be kept"
            self._stop(CapReached(f"{cause}: cap the calls instead"))

    def _stop(self, error: BaseException) -> BaseException:
        self._error = self._error or error
        return error

    def _check_going(self) -> None:
        if self._error is not None:
            raise self._error
        if self._is_abandoned:
            raise KeyboardInterrupt
