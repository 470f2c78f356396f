"""Finding one's way on the analysis board."""

import io
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.support import dealer_for
from tests.support.recorded import COUNTING, SAMPLE, SLOW, played, with_three_ones
from trio_env import win_probability
from trio_env.records import GameRecord, read_records
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.web.server import StartPosition

LINES = SAMPLE.read_text().splitlines()


@pytest.fixture
def board(visit):
    def board(*lines, address="", agent="memory"):
        file = RecordFile(io.BytesIO("\n".join(lines).encode()), "games.jsonl")
        page = visit(dealer_for(hint=agent), StartPosition(file))
        page.goto(f"/#{address}")
        page.wait_for_selector("#moves button")
        return page

    return board


def test_a_saved_address_opens_only_its_own_file(board):
    page = board(*LINES)
    page.select_option("#seat", "1")
    page.fill("#game", "2")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("game=2"))
    address = urlsplit(page.url).fragment
    expect(board(*LINES, LINES[0], address=address).locator("#title")).to_contain_text(
        "game 2 of 4"
    )
    refusal = "That address is for another file than games.jsonl."
    other = board(*LINES[::-1], address=address)
    expect(other.locator("#problem")).to_have_text(f"{refusal} The page has started afresh.")
    expect(other.locator("#seat")).to_have_value("1")
    other.evaluate("(address) => location.hash = address", address)
    expect(other.locator("#problem")).to_have_text(refusal)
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
    expect(page.locator("#seat")).to_have_value("0")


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
    page.wait_for_selector("#moves .differs")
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
    expect(page.locator("#search")).to_have_text("No later mistake.")


def test_a_seat_sees_no_other_offer_and_no_card_to_come(board):
    page = board(LINES[1], address="file=given&move=6")
    expect(page.locator("#moves li").first).to_contain_text("Offer the 11")
    page.select_option("#seat", "0")
    expect(page.locator("#moves li").first).to_contain_text("Choose in secret")
    expect(page.locator("#moves b:visible")).to_have_count(2)
    assert all(text.endswith("To come") for text in page.locator("#moves li").all_inner_texts()[7:])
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
    expect(page.locator("#graph .now")).not_to_have_attribute("x1", "0")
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
        expect(page.locator("#graph .now")).to_have_attribute("x1", str(100 * move // 39))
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


def renamed(*agents):
    record = read_records(SAMPLE)[0]
    return to_line(GameRecord(record.settings, record.deal, record.moves, agents))


def test_a_seat_jumps_to_its_own_next_mistake(board):
    page = board(to_line(with_three_ones(0, 0, 12)), address="file=given&seat=0")
    page.keyboard.press("m")
    expect(page.locator("#move")).to_contain_text("Move 2 of")


def test_the_cards_turn_over_at_once_and_nothing_waits_for_a_slow_agent(board, slow_agent):
    page = board(LINES[0], agent=SLOW, address="file=given&move=2")
    expect(page.locator("#opinion")).to_have_text("Waiting for the agent")
    held = []
    page.route("**/api/files/*?*", lambda route: held.append(route), times=1)
    page.select_option("#seat", "1")
    expect(page.locator("#table .card.down")).to_have_count(36)
    expect(page.locator("#belief .truth, #moves li, #graph polyline")).to_have_count(0)
    expect(page.locator("#status")).to_have_attribute("aria-busy", "true")
    page.evaluate("fetch('api/setup').then(() => null)")
    held[0].continue_()
    expect(page.locator("#table .card.private")).to_have_count(8)
    expect(page.locator("#moves li")).to_have_count(39)
    expect(page.locator("#opinion")).to_have_text("Waiting for the agent")
    slow_agent.go.set()
    expect(page.locator("#opinion")).to_contain_text("its choice")


@pytest.mark.parametrize(("address", "seat"), [("file=given&seat=2", "2"), ("file=given", "")])
def test_an_opened_record_is_seen_as_the_last_one_was(board, address, seat):
    page = board(LINES[0], address=address)
    file = {"name": "mine", "mimeType": "text/plain", "buffer": LINES[1].encode()}
    page.set_input_files("#record-file", file)
    expect(page.locator("#title")).to_contain_text("mine, game 1")
    expect(page.locator("#seat")).to_have_value(seat)


def test_a_mistake_shows_the_sound_move_and_the_agent_does_not_agree(board):
    page = board(to_line(with_three_ones(0, 0, 12)), agent=COUNTING, address="file=given&move=2")
    expect(page.locator("#verdict")).to_have_text(
        "Mistake: left a sure trio. Sound: their own lowest card, with a green frame. "
        "The agent might make this mistake too."
    )
    expect(page.locator(".card.sound")).to_have_attribute("data-key", "0-2")
    expect(page.locator("#opinion li:has(.sound)")).to_contain_text("their own lowest")


def test_long_names_differ_and_leave_each_move_whole(board):
    names = [
        f"runs/{kind}_of_width_128/checkpoints/the_very_best" for kind in ("gru", "cnn", "mlp")
    ]
    page = board(renamed(*names))
    page.set_viewport_size({"width": 390, "height": 720})
    expect(page.locator(".seat .name")).to_have_text([name.split("/")[1] for name in names])
    fits = "(all) => all.map((one) => one.scrollWidth <= one.clientWidth)"
    assert page.locator("#moves .label").evaluate_all(fits) == [True] * 39


def test_the_seat_follows_the_filtered_agent_and_is_told_no_result(board):
    lines = [renamed(*names) for names in ("abc", "bca", "cab")]
    page = board(*lines, address="file=given&seat=0")
    page.keyboard.press("g")
    page.get_by_label("With agent").select_option("a")
    expect(page.locator("#games-note")).to_be_visible()
    expect(page.locator("#games .won")).to_have_count(0)
    page.locator("#games button").nth(1).click()
    expect(page.locator("#seat")).to_have_value("2")
    page.fill("#game", "3")
    page.keyboard.press("Enter")
    expect(page.locator("#seat")).to_have_value("1")


def test_a_damaged_game_leaves_the_last_one_on_show_and_in_the_field(board):
    page = board(LINES[0], LINES[0][:99], address="file=given&move=5&seat=1")
    cards = page.inner_text("#seats")
    page.fill("#game", "2")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("line 2: not valid JSON")
    expect(page.locator("#game")).to_have_value("1")
    expect(page.locator("#moves li")).to_have_count(39)
    assert page.inner_text("#seats") == cards


def test_the_graph_claims_no_certainty_and_says_why_it_is_missing(board, monkeypatch):
    def win_chances(record, seat, start, stop):
        if seat is not None:
            raise ValueError("the model never saw this table")
        return {0: [0.9999] * 40, 1: [0.0001] * 40, 2: [0.0] * 40}

    monkeypatch.setattr("trio_env.web.board.win_chances", win_chances)
    page = board(LINES[0])
    expect(page.locator("#graph-key b")).to_have_text([">99%", "<0.1%", "0.0%"])
    page.keyboard.press("s")
    expect(page.locator("#graph-title")).to_contain_text("the model never saw this table")
    expect(page.locator("#graph polyline")).to_have_count(0)


def test_replies_are_text_and_only_for_those_who_may_see_the_seat(board):
    markup = '<img src=x onerror="document.title = 1">\n**Move:** low 0'
    record = with_three_ones(0)
    record = GameRecord(record.settings, record.deal, [0], forfeit=True, replies={1: [markup, ""]})
    page = board(to_line(record))
    expect(page.locator("#replies-panel")).to_be_hidden()
    page.keyboard.press("End")
    expect(page.locator("#replies li")).to_have_text([markup, "(empty)"])
    assert not page.locator("#replies img").count()
    page.select_option("#seat", "1")
    expect(page.locator("#status")).to_have_text("player_0 forfeited the game.")
    assert "Move:" not in page.content()
    page.select_option("#seat", "0")
    expect(page.locator("#replies li")).to_have_count(2)
