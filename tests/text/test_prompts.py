import hashlib
import re

import pytest

from tests.support.playing import SOME_TABLES
from tests.support.recorded import SAMPLE, positions, twins
from tests.text.support import SIZED_TABLES, record_of, views_of
from trio_env import TABLES
from trio_env.knowledge.view import OwnSwap, Reveal, SwapRound
from trio_env.records import read_records
from trio_env.text import VERSION, describe, describe_rules, messages_for, parse_move

MEMORIES = ("table", "history", "recall")


def numbers_after(label, text):
    line = re.search(rf"^{label}(.*)$", text, re.MULTILINE)[1]
    return tuple(None if word == "?" else int(word) for word in re.findall(r"\d+|\?", line))


def read_back(text, sides):
    """The events and the seat's own swaps, by a reader that knows only the text."""
    events, swaps = [], []
    for line in text.splitlines():
        if turn := re.fullmatch(r"Turn \d+, seat (\d): (.*?)\.( No match\.| Trio!)?", line):
            cards = re.findall(r"(low|high|mid) (\d) showed (\d+)", turn[2])
            last = {None: "match", " No match.": "miss", " Trio!": "trio"}[turn[3]]
            for result, (word, at, number) in zip(
                ["match"] * (len(cards) - 1) + [last], cards, strict=True
            ):
                source = (None, None, int(at)) if word == "mid" else (int(at), word, None)
                events.append(Reveal(int(turn[1]), int(number), result, *source))
        elif swap := re.fullmatch(r"(.*) swapped(?:: you gave (\d+), got (\d+))?\.", line):
            if swap[2]:
                swaps.append(OwnSwap(len(events), int(swap[2]), int(swap[3])))
            teams = ["ABC".index(letter) for letter in re.findall(r"Team (.)", swap[1])]
            events.append(SwapRound(tuple(range(sides) if swap[1] == "All teams" else teams)))
    return tuple(events), tuple(swaps)


@pytest.mark.parametrize("table", [*TABLES, *SIZED_TABLES])
def test_the_hand_and_the_whole_history_come_back_from_the_text(table):
    views = views_of(table)
    for view in (*views[::5], views[-1], record_of(table).replay().view(1)):
        text = describe(view, memory="history")
        assert read_back(text, view.settings.num_sides) == (view.history, view.swaps)
        assert numbers_after("Your hand:", text) == view.hand
        assert numbers_after("You are in seat", text)[0] == view.seat
        for seat, (size, trios) in enumerate(zip(view.hand_sizes, view.trios, strict=True)):
            assert numbers_after(f"Seat {seat} .*holds", text) == (size, *trios)
        listed = re.search(r"Legal moves: (.*)\.", text)
        names = listed[1].split(", ") if listed else []
        assert sorted(parse_move(view, name) for name in names) == view.legal_actions
    assert views[-1].swaps or table not in ("simple-4-teams", "spicy-6-teams")


@pytest.mark.parametrize("table", [*TABLES, *SIZED_TABLES[:3]])
def test_twin_games_give_the_same_text(table):
    record = record_of(table)
    one, other = (twin.replay(5) for twin in twins(record, 1, 5))
    assert (one.hands, one.middle) != (other.hands, other.middle)
    for memory in MEMORIES:
        assert messages_for(one.view(1), memory) == messages_for(other.view(1), memory)


@pytest.mark.parametrize("table", SOME_TABLES)
def test_memory_chooses_how_much_is_told(table):
    view = views_of(table)[-2]
    short, whole, recalled = (describe(view, memory) for memory in MEMORIES)
    turns = re.findall(r"^Turn .*", whole, re.MULTILINE)
    assert re.findall(r"^Turn .*", short, re.MULTILINE) == turns[-view.settings.num_players - 1 :]
    assert turns[-1].startswith(f"Turn {view.turn + 1},") and "?" not in short + whole
    assert set(whole.splitlines()) < set(recalled.splitlines())
    for seat, hand in enumerate(view.known_hands):
        assert seat == view.seat or numbers_after(f"Seat {seat}, from low", recalled) == hand
    known = {int(at): int(number) for at, number in re.findall(r"mid (\d) is (\d+)", recalled)}
    assert known == view.known_middle
    with pytest.raises(ValueError, match="memory must be one of"):
        describe(view, "all")


def test_the_rules_are_those_of_the_table():
    small, teams = describe_rules("simple-2-top4-hand3-win2"), describe_rules("spicy-4-teams")
    assert "from 1 to 4." in small and "Win with two trios." in small and "a draw" in small
    assert "dealt 3 cards" in small and "places 0 to 5" in small
    assert not re.search("7|offer|connected", small)
    assert "two connected trios or the 7s" in teams and "offer N" in teams
    assert not re.search("mid|draw", teams)


def test_the_wording_is_pinned():
    """Scores depend on it. If this fails, give the wording a new VERSION."""
    texts = [describe_rules(table) for table in (*TABLES, *SIZED_TABLES)]
    for record in read_records(SAMPLE):
        for game in positions(record):
            texts += [describe(game.view(0), memory) for memory in MEMORIES]
    digest = hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
    assert (VERSION, digest) == ("text-v1", "afad1d44fcb0a90b")
