"""An action as the page shows it: in words, and as the cards on the table that stand for it."""

from typing import Any

from trio_env.render.scene import FACE_UP, Scene
from trio_env.render.words import Narrator, move_of


def describe_choice(action: int, mover: int, scene: Scene, words: Narrator) -> dict[str, Any]:
    move = move_of(action, mover, len(scene.seats))
    cards = []
    if move.holder is not None:
        # The cards of a turn that has just ended go back first, unless they are a trio.
        taken = ("trio",) if scene.lingering else FACE_UP
        hand = scene.seats[move.holder].cards
        left = [index for index, card in enumerate(hand) if card.look not in taken]
        cards = [f"{move.holder}-{left[0 if move.end == 'low' else -1]}"]
    elif move.place is not None:
        cards = [f"middle-{move.place}"]
    elif move.offer:
        hand = scene.seats[mover].cards
        cards = [f"{mover}-{i}" for i, card in enumerate(hand) if card.number == move.offer]
    return {"action": action, "label": words.action(mover, action), "end": move.end, "cards": cards}
