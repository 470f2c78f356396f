"""`Scene`: what is on show, as plain data. Text, pictures and the page draw nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from trio_env.engine.rules import connected_numbers
from trio_env.engine.settings import MODES
from trio_env.games.single import Game
from trio_env.knowledge.view import Reveal, SwapRound, View
from trio_env.render.words import TEAM_NAMES, Narrator, goal_of, source_name, title_of

# Dark enough for white figures. Neighbouring numbers differ clearly, and only the 7 is golden.
COLOURS = dict(
    enumerate(
        "#d6403f #1f7fd1 #2b9348 #b0399f #e0661b #0e8f9b "  # noqa: SIM905
        "#c28a00 #6a4fd8 #d63c7c #5f8a16 #3454b4 #8a5433".split(),
        start=1,
    )
)
FACE_UP = ("match", "miss", "trio")


@dataclass(frozen=True)
class Card:
    """`look` is one of FACE_UP, or else:

    "down", "remembered" (face down, but seen before), "private" (only the viewer sees it),
    "swapped" (private, and just offered or received), "gone" (an empty place in the middle).
    """

    look: str
    number: int | None = None


@dataclass(frozen=True)
class Seat:
    seat: int
    name: str
    team: str | None
    cards: tuple[Card, ...]  # from low to high
    trios: tuple[int, ...]
    active: bool
    winner: bool


@dataclass(frozen=True)
class Turn:
    """A line of the log: one turn's cards and where each came from, or a round of swaps."""

    who: str
    cards: tuple[Card, ...] = ()
    sources: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True)
class Scene:
    title: str
    goal: str
    turn: int  # counted from 1
    viewer: int | None  # None for the spectator
    seats: tuple[Seat, ...]
    middle: tuple[Card, ...]
    face_up: tuple[Card, ...]  # in the order in which they were revealed
    lingering: bool  # the last move's outcome is on show, and is cleared before the next move
    caption: str  # what has just happened
    status: str  # what comes next
    log: tuple[Turn, ...]  # the last round, oldest first
    connections: dict[int, tuple[int, ...]]  # empty where they do not count


Cards = list[Card]


def seat_scene(
    view: View, agents: Sequence[str] = (), *, remember: bool = True, linger: bool = True
) -> Scene:
    """The table as one seat sees it.

    With `linger`, the cards of a turn that has just ended still lie face up where they were.
    """
    hands = [
        [_recalled(number if remember else None) for number in hand] for hand in view.known_hands
    ]
    hands[view.seat] = [Card("private", number) for number in view.hand]
    known, places = view.known_middle if remember else {}, view.middle_places
    middle = [
        _recalled(known.get(place)) if place in places else Card("gone")
        for place in range(view.settings.middle_size)
    ]
    _mark_swapped(hands[view.seat], view)
    return _compose(view, view.seat, [view], hands, middle, Narrator(view.settings, agents), linger)


def spectator_scene(game: Game, agents: Sequence[str] = ()) -> Scene:
    """The table with every card shown."""
    hands = [[Card("private", number) for number in hand] for hand in game.hands]
    middle = [Card("private" if number else "gone", number) for number in game.middle]
    partners = [game.view(seat) for seat in range(len(hands)) if game.settings.teams]
    for view in partners:
        _mark_swapped(hands[view.seat], view)
    words = Narrator(game.settings, agents)
    return _compose(game.view(), None, partners[: game.settings.num_sides], hands, middle, words)


def game_scene(game: Game, seat: int | None, agents: Sequence[str] = ()) -> Scene:
    return spectator_scene(game, agents) if seat is None else seat_scene(game.view(seat), agents)


def _recalled(number: int | None) -> Card:
    return Card("remembered" if number else "down", number)


def _mark_swapped(hand: Cards, view: View) -> None:
    if swapped := view.offer or _just_received(view):
        hand[view.hand.index(swapped)] = Card("swapped", swapped)


def _just_received(view: View) -> int | None:
    for event in view.last_events(1):
        if isinstance(event, SwapRound) and view.seat % view.settings.num_sides in event.teams:
            return view.swaps[-1].received
    return None


def _compose(
    view: View,
    viewer: int | None,
    swappers: list[View],
    hands: list[Cards],
    middle: Cards,
    words: Narrator,
    linger: bool = True,
) -> Scene:
    """`swappers` has a view of each team whose swaps are on show."""
    settings = view.settings
    groups = last_round(view)
    log = _log(groups, swappers, viewer, words)
    # A swap choice adds no event, but it too clears the table.
    chosen_since = view._public["events_at_last_move"].max() == view._public["num_events"]
    latest = None if chosen_since else groups[-1]
    lingering = linger and latest is not None and not view.face_up
    shown = list(view.face_up)
    if lingering and isinstance(latest, list):
        shown = latest
    face_up = _lay_out(shown, hands, middle)
    caption = log[-1].note if isinstance(latest, SwapRound) else ""
    if isinstance(latest, list):
        caption = words.reveal(latest[-1])
    active = shown[0].player if shown else view.player
    winners, numbers = view.winners, range(1, settings.top_number + 1)
    return Scene(
        title=title_of(settings),
        goal=goal_of(settings),
        turn=view.turn + (not (shown and lingering) and view.ending in (None, "forfeit")),
        viewer=viewer,
        seats=tuple(
            Seat(
                seat,
                words.names[seat],
                TEAM_NAMES[seat % settings.num_sides] if settings.teams else None,
                tuple(hands[seat]),
                trios,
                active=seat == active and not view.ending,
                winner=seat in winners,
            )
            for seat, trios in enumerate(view.trios)
        ),
        middle=tuple(middle),
        face_up=face_up,
        lingering=lingering,
        caption=caption,
        status=words.status(view),
        log=log,
        connections={
            number: connected_numbers(number, settings.top_number)
            for number in numbers
            if MODES[settings.mode].connected_trios_win
        },
    )


def last_round(view: View) -> list[list[Reveal] | SwapRound]:
    """The events, grouped by turn, back to the start of the mover's previous turn."""
    turns = view.settings.num_players + bool(view.face_up)
    groups: list[list[Reveal] | SwapRound] = []
    for event in reversed(view.last_events(4 * turns + 1)):
        if isinstance(event, SwapRound):
            groups.append(event)
        elif event.result == "match" and groups and isinstance(groups[-1], list):
            groups[-1].insert(0, event)
        elif turns:
            groups.append([event])
            turns -= 1
        else:
            break
    return groups[::-1]


def _cards_of(turn: list[Reveal]) -> tuple[Card, ...]:
    won = bool(turn) and turn[-1].result == "trio"
    return tuple(Card("trio" if won else event.result, event.number) for event in turn)


def _lay_out(turn: list[Reveal], hands: list[Cards], middle: Cards) -> tuple[Card, ...]:
    """Put a turn's cards face up where they came from. A trio's have already left the hands."""
    cards = _cards_of(turn)
    for index, (event, card) in enumerate(zip(turn, cards, strict=True)):
        if event.place is not None:
            middle[event.place] = card
        elif event.holder is not None:
            hand = hands[event.holder]
            depth = sum((e.holder, e.end) == (event.holder, event.end) for e in turn[:index])
            if card.look == "trio":
                hand.insert(depth if event.end == "low" else len(hand) - depth, card)
            else:
                hand[depth if event.end == "low" else -1 - depth] = card
    return cards


def _log(
    groups: list[list[Reveal] | SwapRound],
    swappers: list[View],
    viewer: int | None,
    words: Narrator,
) -> tuple[Turn, ...]:
    swaps_of = {view.seat % words.settings.num_sides: list(view.swaps) for view in swappers}
    log = []
    for group in reversed(groups):
        if isinstance(group, SwapRound):
            seen = {team: swaps_of[team].pop() for team in group.teams if team in swaps_of}
            own = next(iter(seen.values()), None)
            note = words.all_swaps(seen) if viewer is None else words.swaps(group, own)
            log.append(Turn("Swaps", note=note))
        else:
            sources = tuple(map(source_name, group))
            log.append(Turn(words.names[group[0].player], _cards_of(group), sources))
    return tuple(reversed(log))
