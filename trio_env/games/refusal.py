"""Why an action is illegal, in words."""

from trio_env.engine.actions import ACTION_NAMES, OFFER
from trio_env.engine.state import FIRST_MIDDLE, NUM_SOURCES
from trio_env.knowledge.view import View

ILLEGAL_ACTION_CHOICES = ("raise", "forfeit")
FORFEIT_HINT = '. For a tool that ignores masks, make the env with illegal_action="forfeit"'


def explain_refusal(view: View, action: int) -> str:
    """For an action that the seat on move, whose view this is, may not play."""
    if view.phase == "over":
        return f"action {action} is illegal: the game is over"
    return (
        f"action {action} ({ACTION_NAMES[action]}) is illegal for player_{view.seat}: "
        f"{_reason(view, action)}. Legal actions: {view.legal_actions}"
    )


def _reason(view: View, action: int) -> str:
    settings = view.settings
    if view.phase == "swap":
        if action < NUM_SOURCES:
            return "it is time to offer a card or decline"
        return f"that hand holds no {action - OFFER}"
    if action >= NUM_SOURCES:
        return "no swap is under way"
    if action < FIRST_MIDDLE:
        if action // 2 >= settings.num_players:
            return f"there are only {settings.num_players} seats"
        return f"player_{(view.seat + action // 2) % settings.num_players} has no card left to show"
    place = action - FIRST_MIDDLE
    if place >= settings.middle_size:
        return f"the middle has {settings.middle_size} places on this table"
    return "that card is face up" if place in view.middle_places else "that card has been taken"
