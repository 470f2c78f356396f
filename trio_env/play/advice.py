"""What an agent would do in someone else's place."""

from typing import Any, NamedTuple

import numpy as np

from trio_env.agents.base import Agent, check_table
from trio_env.engine.actions import NUM_ACTIONS, as_action
from trio_env.games.refusal import explain_refusal
from trio_env.knowledge.view import View
from trio_env.registry import make_agent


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
    """The agent's legal choice, or a ValueError that names it.

    An agent with a memory advances on every call, so it gets just one for each view.
    """
    try:
        if weigh and _acts_by_its_probabilities(agent):
            chances = np.asarray(agent.probabilities(view), float).reshape(NUM_ACTIONS)
            legal = {action: float(chances[action]) for action in view.legal_actions}
            if not all(0 <= chance <= 1 + 1e-6 for chance in legal.values()):
                raise ValueError("its probabilities are not all from 0 to 1")
            return Advice(max(legal, key=legal.__getitem__), legal)
        action = as_action(agent.act(view))
        if action not in view.legal_actions:
            raise ValueError(explain_refusal(view, action))
    except (Exception, SystemExit) as error:
        raise ValueError(f"agent {spec!r} failed: {type(error).__name__}: {error}") from error
    return Advice(action)


class Adviser:
    """A fresh agent that follows one seat through one game, as if it had sat there."""

    def __init__(self, spec: str, seat: int) -> None:
        self._spec, self._seat = spec, seat
        self._agent: Agent | None = None
        self.given: list[Advice] = []

    def follow(self, view: View) -> None:
        """Add to `given` the advice for the seat's next decision."""
        if self._agent is None:
            agent = make_agent(self._spec, seed=self._seat)
            check_table(agent, view.settings)
            self._agent = agent
        self.given.append(ask(self._agent, self._spec, view, weigh=True))
