import pytest

from tests.support.playing import chosen_deal, make_game
from tests.text.support import SIZED_TABLES, views_of
from trio_env import TABLES, Game
from trio_env.text import BadReply, move_name, parse_move

LOW_2, HIGH_1, MID_4 = 4, 3, 16


@pytest.fixture(scope="module")
def view():
    return make_game("simple-3", chosen_deal("simple-3")).view()


@pytest.fixture(scope="module")
def swap():
    return make_game("simple-4-teams", chosen_deal("simple-4-teams", [1, 9, 12])).view()


@pytest.mark.parametrize("table", [*TABLES, *SIZED_TABLES])
def test_the_name_of_every_legal_move_parses_back(table):
    for view in views_of(table)[::3]:
        for action in view.legal_actions:
            assert parse_move(view, f"Move: {move_name(view, action)}") == action


def test_names_count_seats_from_the_table_and_not_from_the_mover():
    view = Game(seed=0).view(2)
    names = [move_name(view, action) for action in (0, 3, 4, 16, 30, 34)]
    assert names == ["low 2", "high 0", "low 1", "mid 4", "offer 9", "decline"]
    with pytest.raises(ValueError, match="no name at a table of 3"):
        move_name(view, 6)


@pytest.mark.parametrize(
    "reply",
    [
        "low 2",
        "`Low 2`.",
        "MOVE: LOW 2",
        "**Move:** low 2",
        "**Move**: _low 2_",
        "### Move:\n\n- low 2",
        "```\nMove: low 2\n```",
        "Move:\n```text\nlow 2\n```",
        '{"move": "low 2"}',
        "<answer>low 2</answer>",
        "Final answer: $\\boxed{\\text{low 2}}$",
        "Move： low\u00a02\r\n",  # noqa: RUF001
        "My move is: reveal low seat 2!",
        "Move: high 1\nWait, that card is gone.\nMove: low 2",
        "I do not like high 1. Move: low 2",
        "I don't remember so Move: low 2",
        "Move: low 2\nI choose low 2, and wait for the card.",
        "Move: ~~high 1~~ low 2",
        "Move: low 2 (high 1 showed a 9, so I chose this instead of that)",
        "Move: low 2\nNo other card can match.",
        "<think>Move: high 1</think>Move: low 2",
        "Move: high 1? No.</think>\n\nlow 2",
        "Move: low 2\n<THINKING>Move: high 1</THINKING>",
    ],
)
def test_the_last_answer_is_found(view, reply):
    assert parse_move(view, reply) == LOW_2


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (" \n", "empty"),
        ("<think>Move: low 2</think>", "empty"),
        ("<think>Move: low 2", "empty"),
        ("Move: low 2 <think>but perhaps", "empty"),
        ("I will not play low 2", "unparsable"),
        ("low 2 is a bad idea", "unparsable"),
        ("Move: not low 2", "unparsable"),
        ("Move: low 2\nMove: whichever", "unparsable"),
        ("Move: low 2 or high 1", "unparsable"),
        ("Move: low 2, high 1, mid 4", "unparsable"),
        ("Move: low 2\nWait, I will take high 1.", "unparsable"),
        ("Move: low 2? No, high 1.", "unparsable"),
        ("Move: low 2. Actually, high 1.", "unparsable"),
        ("Move: high 1\nI won't say Move: low 2", "unparsable"),
        ("Move: low 2\nHm. I will go with high 1.", "unparsable"),
        ("Move: low 2 would be a mistake", "unparsable"),
        ("Move: low 2\nBut wait, that card is a 3", "unparsable"),
        ("~~Move: low 2~~", "unparsable"),
        ("Move: low 2.5", "unparsable"),
        ("Move: low_seat+1", "unparsable"),
        ("Move: no idea", "unparsable"),
        (f"Move: mid {'9' * 5000}", "unparsable"),
        ("Move: low 2\nMove: low 3", "illegal"),
        ("Move: low 21", "illegal"),
        ("Move: mid 9", "illegal"),
        ("Move: decline", "illegal"),
    ],
    ids=lambda value: value[:40],
)
def test_no_rejected_or_doubtful_move_is_played(view, reply, fault):
    with pytest.raises(BadReply) as caught:
        parse_move(view, reply)
    assert caught.value.fault == fault


def test_the_terminal_s_short_forms_are_read(view, swap):
    typed = {"l2": LOW_2, "lowest 2": LOW_2, "h 1": HIGH_1, "m4": MID_4, "middle 4": MID_4}
    assert {text: parse_move(view, text) for text in typed} == typed
    typed = {"9": 30, "offer 12": 33, "Move: 1": 22, "no": 34, "n": 34, "d": 34, "decline": 34}
    assert {text: parse_move(swap, text) for text in typed} == typed


@pytest.mark.parametrize("piece", [" ", "\n", "<think>", "move ", "~", ", ", "`", "'"])
def test_a_reply_that_runs_away_is_read_in_one_pass(view, piece):
    """With patterns that backtrack, this would take hours."""
    with pytest.raises(BadReply):
        parse_move(view, f"Move: low 9 {piece * 100_000}x")
    with pytest.raises(BadReply):
        parse_move(view, f"Move: low{piece * 100_000}x")
