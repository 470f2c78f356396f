"""One game with a language model, as far as it has come."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from trio_env.agents.replies import Decision
from trio_env.arena.running.matches import Answer, Outcomes


class Transcript(pydantic.BaseModel):
    """It is stored after each of the model's moves, so that no call is paid for twice."""

    model_config = pydantic.ConfigDict(extra="forbid")

    version: Literal[1] = 1
    code: str = ""  # the hash of what decided the game
    moves: list[int] = []
    answers: list[Answer] = []
    outcome: tuple[int, int, int, int] | None = None  # the first four of `Outcomes`, at the end

    def decision_after(self, moves: list[int], agent: str) -> Decision | None:
        """What this model decided, if the game went the same way until then."""
        if self.moves[: len(moves)] != moves:
            return None
        found = (one for one in self.answers if (one.move, one.agent) == (len(moves), agent))
        return next((one.decision for one in found), None)


def outcomes_of(games: Sequence[Transcript]) -> Outcomes | None:
    """Of one deal, from a game for each seating. None until all are finished."""
    if not all(game.outcome for game in games):
        return None
    columns = np.array([[*(game.outcome or ()), len(game.moves)] for game in games], np.int32).T
    moves = np.array([move for game in games for move in game.moves], np.uint8)
    return Outcomes._make([*columns[:, None], moves, [game.answers for game in games]])
