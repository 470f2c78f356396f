"""What happens at the table, in words. The terminal, the pictures and the page share them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trio_env.engine.actions import DECLINE, OFFER
from trio_env.engine.settings import MODES, Settings
from trio_env.engine.state import FIRST_MIDDLE
from trio_env.knowledge.view import OwnSwap, Reveal, SwapRound, View
from trio_env.render.names import seat_names

YOU = "You"  # the name of a person's seat
TEAM_NAMES = ("Team A", "Team B", "Team C")
WINS = {
    "sevens": "the trio of 7s",
    "three_trios": "three trios",
    "connected": "two connected trios",
    "enough_trios": "enough trios",
}
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")


class Move(NamedTuple):
    """An action with absolute seats. A swap choice has no source, and a refusal no `offer`."""

    holder: int | None = None
    end: str | None = None
    place: int | None = None
    offer: int | None = None


def move_of(action: int, seat: int, num_players: int) -> Move:
    if action < FIRST_MIDDLE:
        return Move(holder=(seat + action // 2) % num_players, end=("low", "high")[action % 2])
    if action <= OFFER:
        return Move(place=action - FIRST_MIDDLE)
    return Move(offer=None if action == DECLINE else action - OFFER)


def source_name(source: Move | Reveal) -> str:
    """Where a card comes from, as logs show it, and as people and models name the move."""
    return f"mid {source.place}" if source.holder is None else f"{source.end} {source.holder}"


def title_of(settings: Settings) -> str:
    players = f"{settings.num_players} players{' in teams' if settings.teams else ''}"
    sizes = f", numbers to {settings.top_number}, hands of {settings.hand_size}"
    return f"{settings.mode.capitalize()}, {players}{'' if settings.is_standard else sizes}"


def label_of(settings: Settings) -> str:
    """For a list of tables. Two tables of other sizes may differ in their goal alone."""
    title = title_of(settings)
    return title if settings.is_standard else f"{title}. {goal_of(settings)}"


def _enough_trios(settings: Settings) -> str:
    count = settings.trios_to_win
    return f"{dict(enumerate(_COUNTS, 1)).get(count, count)} trio{'s' * (count > 1)}"


def goal_of(settings: Settings) -> str:
    mode = MODES[settings.mode]
    goals = {
        _enough_trios(settings): mode.three_trios_win,
        WINS["connected"]: mode.connected_trios_win,
        "the 7s": settings.top_number >= 7,
    }
    *others, last = (goal for goal, wins in goals.items() if wins)
    return f"Win with {', '.join(others)} or {last}" if others else f"Win with {last}"


def rules_in_words(settings: Settings) -> list[str]:
    middle = ", or a card in the middle" if settings.middle_size else ""
    lines = [
        f"There are three cards of each number from 1 to {settings.top_number}. "
        "Every hand is sorted from low to high.",
        f"On your turn, reveal the lowest or highest card of any hand, yours too{middle}.",
        "Go on while the numbers match. Ask the same end of a hand again, and you get its next "
        "card. Three alike are a trio, which you keep. "
        "A different number ends your turn and the cards go back, so remember them.",
        f"{goal_of(settings)}.",
    ]
    if MODES[settings.mode].connected_trios_win:
        lines.append("Two numbers are connected if their sum or their difference is 7.")
    if settings.top_number < 7:
        lines.append("If the last trio is taken and nobody has won, the game is a draw.")
    if settings.teams:
        lines.append(
            "Partners sit opposite and pool their trios. At the start, and after another team's "
            "trio, each may offer a card in secret. If both do, the cards are swapped."
        )
    return lines


class Narrator:
    """Names the seats, and puts events and moves into sentences."""

    def __init__(self, settings: Settings, agents: Sequence[str] = ()) -> None:
        self.settings = settings
        default = tuple(f"player_{seat}" for seat in range(settings.num_players))
        self.names = seat_names(tuple(agents) or default)

    def source(self, mover: int, move: Move | Reveal) -> str:
        if move.holder is None:
            return f"middle card {move.place}"
        owner = f"{self.names[move.holder]}'s"
        if self.names[move.holder] == YOU:
            owner = "your"
        elif move.holder == mover:
            owner = "their own"
        return f"{owner} {move.end}est card"

    def action(self, mover: int, action: int) -> str:
        move = move_of(action, mover, self.settings.num_players)
        if action <= OFFER:
            return f"Reveal {self.source(mover, move)}"
        return f"Offer the {move.offer}" if move.offer else "Decline to swap"

    def reveal(self, event: Reveal) -> str:
        result = {"match": "", "miss": " No match.", "trio": " Trio!"}[event.result]
        source = self.source(event.player, event)
        card = f"{'an' if event.number in (8, 11) else 'a'} {event.number}"
        return f"{self.names[event.player]} revealed {source}: {card}.{result}"

    def swaps(self, event: SwapRound, own: OwnSwap | None) -> str:
        teams = " and ".join(TEAM_NAMES[team] for team in event.teams) or "Nobody"
        if len(event.teams) == self.settings.num_sides:
            teams = "All teams"
        return f"{teams} swapped{f': gave {own.gave}, got {own.received}' if own else ''}."

    def all_swaps(self, swaps: Mapping[int, OwnSwap]) -> str:
        """For the spectator. `swaps` has each team's swap, as its first seat made it."""
        told = [(TEAM_NAMES[team], f"{own.gave} for {own.received}") for team, own in swaps.items()]
        rest = "".join(f", {team[-1]} {cards}" for team, cards in told[1:])
        return f"{told[0][0]} swapped {told[0][1]}{rest}." if told else "Nobody swapped."

    def status(self, view: View) -> str:
        """Who is on move, or how the game ended."""
        mover = self.names[view.player]
        if view.ending == "truncated":
            return f"No winner: the game was cut off after turn {view.turn:,}."
        if view.ending == "forfeit":
            return f"{mover} forfeited the game."
        if view.ending == "draw":
            return "A draw: the cards have run out."
        if view.ending:
            winners = " and ".join(self.names[seat] for seat in view.winners)
            ways = WINS | {"enough_trios": _enough_trios(self.settings)}
            return f"{winners} won with {ways[view.ending]}."
        if mover == YOU:
            return "You are next."
        if view.phase == "swap":
            return f"{mover} may offer a card to swap."
        return f"{mover} to {_task(view)}."


def prompt(view: View) -> str:
    """For a person who can move now."""
    if view.phase == "swap":
        return "Offer your partner a card, or decline."
    return f"Your move: {_task(view)}."


def _task(view: View) -> str:
    return f"find another {view.face_up[0].number}" if view.face_up else "reveal a card"
