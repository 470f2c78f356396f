"""A coach that takes over one kind of decision from an agent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env.agents.base import Agent, BatchAgent, plays_in_batches
from trio_env.arena.diagnosis.mistakes import same_moves
from trio_env.arena.running.entrants import Entrant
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
        differs = same[rows, own] != same[rows, advised]
        return np.where(differs & self._kind.covers(views._records["public"]), advised, own)


def _choices(agent: Agent, views: Views) -> Array:
    if plays_in_batches(agent):
        return as_actions(agent.act_batch(views), len(views))
    return as_actions([agent.act(views[row]) for row in range(len(views))], len(views))


@dataclass(frozen=True, eq=False, kw_only=True)
class Coached(Entrant):
    pupil: Entrant
    coach: Entrant
    kind: str

    @classmethod
    def pair(cls, pupil: Entrant, coach: Entrant, kind: str) -> "Coached":
        name = f"{pupil.name} ({kind} by {coach.name})"
        is_batched = pupil.is_batched and coach.is_batched
        is_ours = pupil.is_ours and coach.is_ours
        return cls(name, None, is_batched, is_ours, pupil=pupil, coach=coach, kind=kind)

    def instance(self, seed: int) -> Agent:
        return _Takeover(self.pupil.instance(seed), self.coach.instance(seed), KINDS[self.kind])

    def meanings(self) -> dict[str, str]:
        return self.pupil.meanings() | self.coach.meanings()

    def identity(self) -> Any:
        return self.kind, self.pupil.identity(), self.coach.identity()

    def unpack(self) -> None:
        self.pupil.unpack()
        self.coach.unpack()
