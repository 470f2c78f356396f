"""What an agent would do in someone else's place."""

from typing import NamedTuple

import numpy as np

from trio_env.agents.base import Agent
from trio_env.engine.actions import NUM_ACTIONS, as_action
from trio_env.games.refusal import explain_refusal
from trio_env.knowledge.view import View
from trio_env.registry import make_agent


class Advice(NamedTuple):
    action: int
    probabilities: dict[int, float] | None = None  # of each legal action, if the agent has them


def ask(agent: Agent, spec: str, view: View, weigh: bool = False) -> Advice:
    """The agent's legal choice, or a ValueError that names it.

    An agent with a memory advances on every call, so it gets just one for each view.
    """
    try:
        if weigh and hasattr(agent, "probabilities"):
            chances = np.asarray(agent.probabilities(view), float).reshape(NUM_ACTIONS)
            legal = {action: float(chances[action]) for action in view.legal_actions}
            if not all(0 <= chance <= 1 + 1e-6 for chance in legal.values()):
                raise ValueError("its probabilities are not all from 0 to 1")
            return Advice(max(legal, key=legal.__getitem__), legal)
        action = as_action(agent.act(view))
        if action not in view.legal_actions:
            raise ValueError(explain_refusal(view, action))
    except Exception as error:
        raise ValueError(f"agent {spec!r} failed: {type(error).__name__}: {error}") from error
    return Advice(action)


class Adviser:
    """Follows one game from its start with a fresh agent for each seat, as if it had sat there."""

    def __init__(self, spec: str) -> None:
        self._spec = spec
        self._agents: dict[int, Agent] = {}
        self.given: list[Advice] = []

    def follow(self, view: View) -> None:
        """Add to `given` the advice for a seat's next decision."""
        if view.seat not in self._agents:
            self._agents[view.seat] = make_agent(self._spec, seed=view.seat)
        self.given.append(ask(self._agents[view.seat], self._spec, view, weigh=True))
