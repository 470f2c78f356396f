"""The rules and a seat's view in words. Scores depend on them, so a change needs a new VERSION."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from trio_env._util.checks import check_choice
from trio_env.engine.settings import Settings, as_settings
from trio_env.knowledge.view import Reveal, SwapRound, View, check_view
from trio_env.render.scene import last_round
from trio_env.render.words import TEAM_NAMES, Narrator, prompt, rules_in_words, source_name
from trio_env.text.moves import legal_moves

VERSION = "text-v1"
"""The version of the wording and of the parser."""

MEMORIES = ("table", "history", "recall")
Messages = list[dict[str, str]]

_RESULTS = {"match": "", "miss": " No match.", "trio": " Trio!"}


def describe_rules(table: Settings | str = "simple-3") -> str:
    """Explain the rules of one table, and how to name a move.

    Args:
        table: The table, as a `Settings` or its name.

    Returns:
        The text. It is the same for every seat and every position.

    Raises:
        ValueError: If there is no such table.
    """
    settings = as_settings(table)
    places = f"at the places 0 to {settings.middle_size - 1}"
    if settings.middle_size == 1:
        places = "at place 0"
    rules = [
        f"The players sit in the seats 0 to {settings.num_players - 1}, and take turns in that "
        f"order. Each is dealt {_cards(settings.hand_size)}, which the others cannot see.",
        *[f"The middle starts with {_cards(settings.middle_size)}, face down {places}."]
        * bool(settings.middle_size),
        *rules_in_words(settings),
        *["The trio of 7s wins at once, with no other trio."] * (settings.top_number >= 7),
        "Everyone sees each revealed card. The cards of a trio leave play, and the turn ends.",
        f"After turn {settings.max_turns}, the game ends without a winner.",
    ]
    moves = [
        "low S: reveal the lowest card of the hand in seat S.",
        "high S: reveal the highest card of the hand in seat S.",
        *["mid P: reveal the card at place P in the middle."] * bool(settings.middle_size),
        *["offer N: in a swap, offer your partner a card with the number N."] * settings.teams,
        *["decline: in a swap, offer no card."] * settings.teams,
    ]
    return _paragraphs(
        ["You are playing the card game Trio. Try to win."],
        ["Rules:", *(f"- {rule}" for rule in rules)],
        ["You make one move at a time. The moves are:", *(f"- {move}" for move in moves)],
        ['You may think first. End your reply with your move on a line, as in "Move: high 1".'],
    )


def describe(view: View, memory: str = "history") -> str:
    """Put a seat's view into words. They hold nothing that the seat may not know.

    Args:
        view: The view.
        memory: How much is told of the past. "table" tells only what lies on the table and the
            last round. "history" tells every turn. "recall" also tells what is known of each
            place, as a player with a perfect memory would have noted it.

    Returns:
        The text. If the seat is on move, it ends with the legal moves.

    Raises:
        TypeError: If `view` is not a `View`.
        ValueError: If `memory` is none of these.
    """
    check_choice("memory", memory, MEMORIES)
    settings = check_view(view).settings
    words = Narrator(settings, [f"Seat {seat}" for seat in range(settings.num_players)])
    seat = f"You are in seat {view.seat}."
    if settings.teams:
        partner = (view.seat + settings.num_sides) % settings.num_players
        seat += f" Your partner is in seat {partner}."
    heading, events = "The game so far:", view.history
    if memory == "table":
        heading, events = "The last round:", view.last_events(_length_of_last_round(view))
    return _paragraphs(
        [seat],
        [heading, *(list(_log(view, events, words)) or ["Nothing has happened yet."])],
        ["The table now:", *_table(view)],
        [*_recalled(view)] if memory == "recall" else [],
        [*_question(view, words)],
    )


def messages_for(view: View, memory: str = "history") -> Messages:
    """Make the whole prompt for a chat model.

    Args:
        view: The view of the seat on move.
        memory: How much is told of the past, as in `describe`.

    Returns:
        A system message with `describe_rules`, and a user message with `describe`.

    Raises:
        TypeError: If `view` is not a `View`.
        ValueError: If `memory` is not valid.
    """
    position = describe(view, memory)
    return [
        {"role": "system", "content": describe_rules(view.settings)},
        {"role": "user", "content": position},
    ]


def second_try(reason: object) -> str:
    """What follows the position when a model is asked again."""
    return (
        f"\n\nYour first reply could not be used: {reason}. "
        "If this reply gives no legal move either, you forfeit the game."
    )


def _length_of_last_round(view: View) -> int:
    return sum(len(group) if isinstance(group, list) else 1 for group in last_round(view))


def _log(view: View, events: Sequence[Reveal | SwapRound], words: Narrator) -> Iterator[str]:
    """A line for each turn and each round of swaps. `events` are the latest of the view."""
    own_swaps = {swap.event: swap for swap in view.swaps}
    ended = sum(isinstance(event, Reveal) and event.result != "match" for event in events)
    turns, shown = itertools.count(view.turn - ended + 1), []
    for index, event in enumerate(events, len(view._events) - len(events)):
        if isinstance(event, SwapRound):
            yield words.swaps(event, own_swaps.get(index)).replace("gave", "you gave")
            continue
        shown.append(event)
        if event.result != "match" or index == len(view._events) - 1:
            cards = _shown(shown)
            yield f"Turn {next(turns)}, seat {event.player}: {cards}.{_RESULTS[event.result]}"
            shown = []


def _table(view: View) -> Iterator[str]:
    settings = view.settings
    for seat, (size, trios) in enumerate(zip(view.hand_sizes, view.trios, strict=True)):
        team = f" in {TEAM_NAMES[seat % settings.num_sides]}" if settings.teams else ""
        you = " (you)" if seat == view.seat else ""
        taken = _listed(f"the {number}s" for number in trios)
        yield f"Seat {seat}{you}{team} holds {_cards(size)}. Trios taken: {taken}."
    if settings.middle_size:
        yield f"Places in the middle with a card: {_listed(view.middle_places)}."
    yield f"Your hand: {_listed(view.hand)}."
    if view.offer:
        yield f"You have offered the {view.offer}."
    yield f"Face up in this turn: {_shown(view.face_up) or 'nothing'}."


def _recalled(view: View) -> Iterator[str]:
    yield "The cards whose place is known, with ? for the others:"
    for seat, hand in enumerate(view.known_hands):
        if seat != view.seat:
            yield f"Seat {seat}, from low to high: {_listed(number or '?' for number in hand)}."
    if places := view.middle_places:
        known = view.known_middle
        yield f"Middle: {_listed(f'''mid {at} is {known.get(at, '?')}''' for at in places)}."


def _question(view: View, words: Narrator) -> Iterator[str]:
    if not (legal := legal_moves(view)):
        yield words.status(view)
        return
    yield prompt(view)
    yield f"Legal moves: {_listed(legal)}."
    yield 'End your reply with a line that has "Move:" and one of the legal moves.'


def _shown(reveals: Iterable[Reveal]) -> str:
    return ", ".join(f"{source_name(reveal)} showed {reveal.number}" for reveal in reveals)


def _cards(count: int) -> str:
    return f"{count} card{'s' * (count != 1)}"


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items)) or "none"


def _paragraphs(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
