"""What an OpenSpiel state shows to a seat, as text and as a tensor. All of it comes from views."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyspiel

from trio_env.knowledge.view import Reveal, SwapRound, View
from trio_env.observation.inputs import InputSet

if TYPE_CHECKING:
    from trio_env.toolkits.openspiel import TrioState


def describe_event(event: Reveal | SwapRound) -> str:
    if isinstance(event, SwapRound):
        return f"swaps{list(event.teams)}"
    source = f"middle{event.place}" if event.end is None else f"{event.end}{event.holder}"
    return f"p{event.player}:{source}={event.number}"


def describe_table(view: View) -> str:
    face_up = list(map(describe_event, view.face_up))
    return (
        f"turn {view.turn} p{view.player} {view.ending or view.phase} sizes {view.hand_sizes} "
        f"places {view.middle_places} trios {view.trios} face up {face_up}"
    )


class Observer:
    """The tensor is the environments' observation, which mixes public and private information.

    It also stands for the information state, since no tensor of a useful size holds a whole
    history. Only the strings have perfect recall.
    """

    def __init__(self, kind: Any, inputs: InputSet) -> None:
        self._kind, self._inputs = kind, inputs
        is_usual = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        self.tensor = np.zeros(inputs.size, np.float32) if is_usual else None
        name = "info_state" if kind.perfect_recall else "observation"
        self.dict = {name: self.tensor} if is_usual else {}

    def set_from(self, state: "TrioState", player: int) -> None:
        if self.tensor is not None:
            is_dealing = state.is_chance_node()
            self.tensor[:] = 0 if is_dealing else self._inputs.encode(state.view(player))

    def string_from(self, state: "TrioState", player: int) -> str:
        if state.is_chance_node():
            return "dealing"
        seats = {
            pyspiel.PrivateInfoType.NONE: range(0),
            pyspiel.PrivateInfoType.SINGLE_PLAYER: range(player, player + 1),
            pyspiel.PrivateInfoType.ALL_PLAYERS: range(state._settings.num_players),
        }[self._kind.private_info]
        lines = [self._private(state, state.view(seat)) for seat in seats]
        if self._kind.public_info:
            lines.append(self._public(state, state.view(player)))
        return "\n".join(lines)

    def _private(self, state: "TrioState", view: View) -> str:
        text = f"p{view.seat} holds {view.hand}"
        if not view.settings.teams:
            return text
        text += f" offers {view.offer}"
        if self._kind.perfect_recall:
            text += f" swapped {list(map(tuple, view.swaps))} chose{state._swap_choices[view.seat]}"
        return text

    def _public(self, state: "TrioState", view: View) -> str:
        if self._kind.perfect_recall:
            now = f"p{view.player} {view.ending or view.phase}"
            return f"{now} after{state._public_history(view)}"
        return f"{describe_table(view)} last {list(map(describe_event, view.last_events(1)))}"
