"""A coach that takes over one kind of decision from an agent."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.agents.base import Agent, BatchAgent, plays_in_batches
from trio_env.arena.diagnosis.mistakes import same_moves
from trio_env.arena.running.entrants import Entrant
from trio_env.arena.running.mixtures import Mixed
from trio_env.engine.actions import as_action
from trio_env.engine.state import NOBODY, REVEALING, SWAPPING
from trio_env.games.many import as_actions
from trio_env.observation.views import Views

_TRIOS_OF_THE_EARLY_GAME = 2


class Kind(NamedTuple):
    covers: Callable[[Array], Array]  # from PUBLIC records
    words: str  # they finish "Work on ..."


def _card(face_up: int) -> Callable[[Array], Array]:
    return lambda public: (public["phase"] == REVEALING) & (public["num_face_up"] == face_up)


def _stage(late: bool) -> Callable[[Array], Array]:
    def covers(public: Array) -> Array:
        is_late = (public["taken_by"] != NOBODY).sum(1) >= _TRIOS_OF_THE_EARLY_GAME
        return np.asarray((public["phase"] == REVEALING) & (is_late == late))

    return covers


KINDS = {
    "first_card": Kind(_card(0), "the first card of a turn: where to look, and what to go for"),
    "second_card": Kind(_card(1), "the second card of a turn: finding a match, or missing safely"),
    "third_card": Kind(_card(2), "the third card of a turn: completing the trio"),
    "swap": Kind(lambda public: public["phase"] == SWAPPING, "swaps: what to give the partner"),
    "early": Kind(_stage(False), "the early game: its cards until two trios are taken"),
    "late": Kind(_stage(True), "the late game: its cards once two trios are taken"),
}


class _Takeover(BatchAgent):
    """Both are asked at every move, so that an agent with a memory misses no view."""

    def __init__(self, pupil: Agent, coach: Agent, kind: Kind) -> None:
        self._pupil, self._coach, self._kind = pupil, coach, kind

    def act_batch(self, views: Views) -> Array:
        own, advised = _choices(self._pupil, views), _choices(self._coach, views)
        # Where both mean the same move the pupil's stands, so that its game goes on as it did.
        same, rows = same_moves(views), np.arange(len(views))
        differs = (same[rows, own] != same[rows, advised]) | (own < 0) | (advised < 0)
        return np.where(differs & self._kind.covers(views._records["public"]), advised, own)


def _choices(agent: Agent, views: Views) -> Array:
    """What is no action becomes -1, which fails or forfeits only if it is played."""
    if plays_in_batches(agent):
        chosen = agent.act_batch(views)
    else:
        chosen = [agent.act(views[row]) for row in range(len(views))]
    try:
        return as_actions(chosen, len(views))
    except ValueError:
        if len(chosen) != len(views):
            raise
        return np.array(list(map(_action_or_none, chosen)))


def _action_or_none(answer: Any) -> int:
    try:
        return as_action(answer)
    except ValueError:
        return -1


@dataclass(frozen=True, eq=False, kw_only=True)
class Coached(Entrant):
    pupil: Entrant
    coach: Entrant
    kind: str

    def instance(self, seed: int) -> Agent:
        return _Takeover(self.pupil.instance(seed), self.coach.instance(seed), KINDS[self.kind])

    def meanings(self) -> dict[str, str]:
        return self.pupil.meanings() | self.coach.meanings()

    def identity(self) -> Any:
        return self.kind, self.pupil.identity(), self.coach.identity()

    def unpack(self) -> None:
        self.pupil.unpack()
        self.coach.unpack()


def coached_by(pupil: Entrant, coach: Entrant, kind: str) -> Entrant:
    """A pupil that is a mixture draws the same member in each game as it does alone."""
    name = f"{pupil.name} ({kind} by {coach.name})"
    if isinstance(pupil, Mixed) or isinstance(coach, Mixed):
        pairs = list(itertools.product(pupil.choices().items(), coach.choices().items()))
        members = [coached_by(one, other, kind) for (one, _), (other, _) in pairs]
        weights = [one * other for (_, one), (_, other) in pairs]
        return Mixed.over(name, members, weights, draws_as=pupil.name)
    return Coached(
        name,
        None,
        pupil.is_batched and coach.is_batched,
        pupil.is_ours and coach.is_ours,
        is_model=pupil.is_model or coach.is_model,
        pupil=pupil,
        coach=coach,
        kind=kind,
    )
