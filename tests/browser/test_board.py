"""Finding one's way on the analysis board."""

import io
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.support import host_for
from tests.support.recorded import COUNTING, SAMPLE, played
from trio_env import win_probability
from trio_env.records import GameRecord, read_records
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.web.server import Opening

LINES = SAMPLE.read_text().splitlines()


@pytest.fixture
def board(visit):
    def board(*lines, address="", agent="memory"):
        file = RecordFile(io.BytesIO("\n".join(lines).encode()), "games.jsonl")
        page = visit(host_for(hint=agent), Opening(file))
        page.goto(f"/#{address}")
        page.wait_for_selector("#moves button")
        return page

    return board


def test_a_saved_address_opens_only_its_own_file(board):
    page = board(*LINES)
    page.fill("#game", "2")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("game=2"))
    address = urlsplit(page.url).fragment
    expect(board(*LINES, LINES[0], address=address).locator("#title")).to_contain_text(
        "game 2 of 4"
    )
    other = board(*LINES[::-1], address=address)
    expect(other.locator("#problem")).to_contain_text("it is for another file than games.jsonl")
    expect(other.locator("#title")).to_contain_text("game 1 of 3")


def test_menus_leave_the_arrows_the_seat_and_the_scroll_in_order(board):
    page = board(*LINES, agent=COUNTING)
    page.locator("#opinion").evaluate("(list) => list.scrollTop = 100")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#move")).to_contain_text("Move 1 of")
    assert page.locator("#opinion").evaluate("(list) => list.scrollTop") == 0

    page.focus("#seat")
    page.select_option("#seat", "2")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#move")).to_contain_text("Move 2 of")
    page.fill("#game", "2")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_contain_text("game 2 of 3")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#move")).to_contain_text("Move 1 of")
    expect(page.locator("#seat")).to_have_value("2")
    page.fill("#game", "3")  # which has two seats
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_contain_text("game 3 of 3")
    expect(page.locator("#seat")).to_have_value("")


def test_a_damaged_first_line_hides_no_game_and_an_unfinished_one_says_so(board):
    page, whole = board(LINES[0]), read_records(SAMPLE)[0]
    expect(page.locator("#title")).to_contain_text("games.jsonl, game 1 of 1. Simple")

    def choose(content):
        file = {"name": "mine", "mimeType": "text/plain", "buffer": content}
        page.set_input_files("#record-file", file)

    choose((SAMPLE.parent / "results-v1.json").read_bytes())
    expect(page.locator("#problem")).to_contain_text("mine is not a file of game records")
    unfinished = to_line(GameRecord(whole.settings, whole.deal, whole.moves[:5]))
    choose(f"{LINES[0][:99]}\n{unfinished}".encode())
    expect(page.locator("#title")).to_contain_text("mine, game 2 of 2, unfinished")
    expect(page.locator("#problem")).to_contain_text("mine, line 1: not valid JSON")
    page.keyboard.press("End")
    expect(page.locator("#status")).to_have_text("The game was left unfinished here.")


def test_the_list_of_games_leads_to_a_lost_one(board):
    page = board(*[LINES[0]] * 60, LINES[2])
    page.keyboard.press("g")
    expect(page.locator("#games-count")).to_have_text("1 to 50 of 61")
    page.click("#games-later")
    expect(page.locator("#games li")).to_have_count(11)
    page.get_by_label("With agent").select_option("memory")
    page.get_by_label("Result").select_option("lost")
    page.get_by_label("On table").select_option("nana-2")
    expect(page.locator("#games .won")).to_have_text(["bayes"])
    page.click("#games button")
    expect(page.locator("#title")).to_contain_text("game 61 of 61. Nana")


def test_the_jumps_and_the_list_lead_to_the_marked_moves(board):
    page = board(to_line(played(agent="random", max_turns=15)), agent="bayes")
    for key, tag, verdict in (("d", "differs", "disagrees"), ("m", "mistake", "Mistake: ")):
        rows = page.locator(f"#moves button:has(.{tag})").all()
        marked = [move for row in rows if (move := row.get_attribute("data-move")) != "0"]
        page.click('#moves [data-move="0"]')
        for move in marked[:2]:
            page.keyboard.press(key)
            expect(page.locator("#moves [aria-current=true]")).to_have_attribute("data-move", move)
            expect(page.locator("#verdict")).to_contain_text(verdict)
    page.click(f'#moves [data-move="{marked[-1]}"]')
    expect(page.locator("#move")).to_contain_text(f"Move {marked[-1]} of")
    page.click("#next-mistake")
    expect(page.locator("#verdict")).to_have_text("No later mistake.")


def test_a_seat_sees_no_other_offer_and_no_card_to_come(board):
    page = board(LINES[1], address="file=given&move=6")
    expect(page.locator("#moves li").first).to_contain_text("Offer the 11")
    page.select_option("#seat", "0")
    expect(page.locator("#moves li").first).to_contain_text("Choose in secret")
    expect(page.locator("#moves b:visible")).to_have_count(2)
    page.keyboard.press("Home")
    expect(page.locator("#opinion")).to_contain_text("Not shown from seat 0")


@pytest.mark.parametrize("width", [1300, 390])
def test_a_click_on_the_graph_goes_to_that_move(board, width):
    page, record = board(LINES[0]), read_records(SAMPLE)[0]
    page.set_viewport_size({"width": width, "height": 800})
    expect(page.locator("#graph polyline")).to_have_count(3)
    box = page.locator("#graph").bounding_box()
    assert box["x"] + box["width"] <= width
    page.click("#graph", position={"x": box["width"] * 30 / len(record.moves), "y": 20})
    expect(page.locator("#move")).to_contain_text("Move 30 of")
    shown = [float(text[:-1]) for text in page.locator("#graph-key b").all_inner_texts()]
    chances = [100 * win_probability(record.replay(30).view(seat)) for seat in range(3)]
    assert shown == pytest.approx(chances, abs=0.51)


def test_a_seats_graph_has_one_line_that_ends_where_it_has_been(board):
    page = board(LINES[0], address="file=given&move=10&seat=1")
    line = page.locator("#graph polyline")

    def reach():
        return float(line.get_attribute("points").split()[-1].split(",")[0])

    expect(line).to_have_count(1)
    assert reach() == pytest.approx(100 * 10 / 39)
    for key, move in (("End", 39), ("Home", 0)):
        page.keyboard.press(key)
        expect(page.locator("#move")).to_contain_text(f"Move {move} of")
        assert reach() == 100


def test_the_heat_map_switches_to_the_read_belief_and_the_address_keeps_that(board):
    page = board(LINES[0], address="file=given&move=8")
    plain = page.locator("#belief").text_content()
    page.get_by_label("Read the others' choices too").check()
    page.wait_for_url(re.compile("reading=true"))
    read = page.locator("#belief").text_content()
    assert read != plain
    page.reload()
    expect(page.locator("#reading")).to_be_checked()
    expect(page.locator("#belief")).to_have_text(read)
    page.keyboard.press("b")
    expect(page.locator("#belief")).to_have_text(plain)
