"""What an agent would do in someone else's place."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from trio_env.agents.base import Agent, check_table
from trio_env.agents.replies import Decision, asks_a_model
from trio_env.engine.actions import NUM_ACTIONS, as_action
from trio_env.games.refusal import explain_refusal
from trio_env.knowledge.view import View
from trio_env.registry import make_agent

# Instances of one agent may share a model, which need not be safe to call from two threads.
_LOCKS: dict[str, threading.Lock] = {}


class Advice(NamedTuple):
    action: int
    probabilities: dict[int, float] | None = None  # of each legal action, if the agent has them


def _acts_by_its_probabilities(agent: object) -> bool:
    """Inherited probabilities say nothing of an `act` that has been replaced since."""
    for owner in (agent, *type(agent).__mro__):
        names = getattr(owner, "__dict__", {})
        if "probabilities" in names or "act" in names or "act_batch" in names:
            return "probabilities" in names
    return False


def ask(agent: Any, spec: str, view: View, weigh: bool = False) -> Advice:
    """The agent's legal choice, or a ValueError that names it and its seat.

    An agent with a memory advances on every call, so it gets just one for each view.
    """
    with _naming_failures(spec, view), _LOCKS.setdefault(spec, threading.Lock()):
        return _advice_of(agent, view, weigh)


def decide(agent: Any, spec: str, view: View) -> Decision:
    """As `ask`, for an agent that sits at the table, where a language model may forfeit."""
    if not asks_a_model(agent):
        return Decision(ask(agent, spec, view).action, ())
    with _naming_failures(spec, view):
        return agent.decide(view)


@contextlib.contextmanager
def _naming_failures(spec: str, view: View) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"agent {spec!r} failed in seat {view.seat}: {cause}") from error


def _advice_of(agent: Any, view: View, weigh: bool) -> Advice:
    if weigh and _acts_by_its_probabilities(agent):
        chances = np.asarray(agent.probabilities(view), float).reshape(NUM_ACTIONS)
        legal = {action: float(chances[action]) for action in view.legal_actions}
        if not all(0 <= chance <= 1 + 1e-6 for chance in legal.values()):
            raise ValueError("its probabilities are not all from 0 to 1")
        return Advice(max(legal, key=legal.__getitem__), legal)
    action = as_action(agent.act(view))
    if action not in view.legal_actions:
        raise ValueError(explain_refusal(view, action))
    return Advice(action)


class Adviser:
    """A fresh agent that follows one seat through one game, as if it had sat there."""

    def __init__(self, spec: str, views: Iterable[View]) -> None:
        """`views` gives the seat's decisions in order. It is read only as far as is needed."""
        self._spec, self._views = spec, enumerate(views)
        self._agent: Agent | None = None
        self._unanswered: dict[int, View] = {}  # if the agent fails, it gets that view again
        self._given: dict[int, Advice] = {}
        self._lock = threading.Lock()

    def advice(self, decision: int) -> Advice:
        """For the seat's decision of that number, counted from 0."""
        while decision not in self._given:
            with self._lock:
                if decision not in self._given:
                    self._follow(decision)
        return self._given[decision]

    def _follow(self, wanted: int) -> None:
        if self._agent is None:
            agent = make_agent(self._spec, seed=self._view(0).seat)
            check_table(agent, self._view(0).settings)
            self._agent = agent
        # A language model has no memory to feed, and each call may cost money.
        decision = wanted if asks_a_model(self._agent) else len(self._given)
        self._given[decision] = ask(self._agent, self._spec, self._view(decision), weigh=True)
        del self._unanswered[decision]

    def _view(self, decision: int) -> View:
        while decision not in self._unanswered:
            self._unanswered.update([next(self._views)])
        return self._unanswered[decision]
