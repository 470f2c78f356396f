import re

import pytest
from playwright.sync_api import expect

from tests.browser.support import button_for, dealer_for, reach_move
from tests.support.recorded import SAMPLE, look_alike, played
from trio_env.records import GameRecord, read_records
from trio_env.records.files import RecordFile
from trio_env.records.lines import to_line
from trio_env.render.words import move_of
from trio_env.web.server import StartPosition

PHONE = {"viewport": {"width": 360, "height": 740}}


def click_through(page, record, ask_for_hints=False):
    for number, (view, action) in enumerate(record.decisions()):
        if view.seat == 0:
            reach_move(page, number)
            if ask_for_hints and view.moves_made % 3 == 0:
                page.click("#hint")
                page.wait_for_selector(".hinted")
            button_for(page, action, record.settings.num_players).click()
    page.wait_for_selector("#rematch")


def clickable_games(table):
    """Both ends of a one-card hand are one button, so a click cannot choose between them."""
    for seed in range(100):
        record = played(table, seed)
        ends = [
            (view.hand_sizes[move.holder], [event.holder for event in view.face_up], move.holder)
            for view, action in record.decisions()
            if view.seat == 0 and (move := move_of(action, 0, len(view.hand_sizes))).end == "high"
        ]
        if all(size - shown.count(holder) > 1 for size, shown, holder in ends):
            yield record


@pytest.mark.parametrize(("table", "screen"), [("simple-3", {}), ("spicy-4-teams", PHONE)])
def test_a_whole_game_by_clicking(scripted, tmp_path, table, screen):
    record, path = next(clickable_games(table)), tmp_path / "games.jsonl"
    page = scripted(record, {"record_to": path}, **screen)
    page.goto("/")
    click_through(page, record)
    assert read_records(path)[0].moves == record.moves
    expect(page.locator("#status")).to_contain_text(" won with ")
    expect(page.locator(".seat.winner")).to_have_count(len(record.result.winners))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.click("#review")
    expect(page.locator("#move")).to_contain_text(f"Move 0 of {len(record.moves)}")
    page.go_back()
    page.click("#rematch")
    expect(page.locator(".trios b")).to_have_count(0)


@pytest.mark.parametrize("table", ["simple-4", "simple-6-teams"])
def test_no_response_holds_a_hidden_card(scripted, table):
    """Every byte is the same on two deals that differ only in cards that the person never sees."""

    def responses(record):
        page, bodies = scripted(record), []

        def keep(route):
            response = route.fetch()
            bodies.append(re.sub(r'"id":"\w+"', "", response.text()))
            route.fulfill(response=response)

        page.route("**/api/**", keep)
        page.goto("/")
        click_through(page, record, ask_for_hints=True)
        return bodies

    pairs = ((record, look_alike(record, 0)) for record in clickable_games(table))
    record, twin = next(pair for pair in pairs if pair[0].deal.hands != pair[1].deal.hands)
    first = responses(record)
    assert len(first) > len(record.moves)
    assert responses(twin) == first


def test_keyboard_reload_and_a_stale_tab(visit):
    page = visit(dealer_for())
    page.goto("/")
    page.wait_for_selector("#hint")
    moves, table = int(page.get_attribute("#table", "data-moves")), page.inner_text("#table")
    page.reload()
    page.wait_for_selector("#hint")
    assert page.inner_text("#table") == table

    page.keyboard.press("ArrowRight")
    expect(page.locator(":focus")).to_have_attribute("title", "Reveal your lowest card")
    page.keyboard.press("Enter")
    expect(page.locator("#caption")).to_contain_text("You revealed your lowest card")
    expect(page.locator("button.card:focus")).to_have_count(1)

    game = f"/api/games/{page.url.split('=')[1]}"
    page.keyboard.press("p")
    assert page.request.post(f"{game}/step", data={"moves": moves + 1, "action": 12}).ok
    page.keyboard.press("Enter")
    expect(page.locator("#caption")).to_contain_text("You revealed middle card 0")
    assert page.request.get(game).json()["moves"] == moves + 2


def test_the_card_that_ends_a_turn_stays_on_show_for_a_while(visit):
    page = visit(dealer_for(agent="random", pace=3))
    page.clock.install()
    page.goto("/")
    page.wait_for_selector(".seat")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    while not page.locator("#table .miss").count():
        moves = page.get_attribute("#table", "data-moves")
        page.clock.run_for(3000)
        page.wait_for_selector(f'#table:not([data-moves="{moves}"])')
    page.clock.run_for(5900)
    assert page.locator("#table .miss").count() == 1
    page.clock.run_for(200)
    assert page.locator("#table .miss, #table .remembered").count() == 0
    page.keyboard.press("m")
    expect(page.locator("#table .remembered").first).to_be_visible()


def test_a_new_game_on_another_table_and_a_lost_game(visit):
    page = visit(dealer_for(pace=3))
    page.goto("/#play=gone")
    expect(page.locator("#problem")).to_contain_text("no longer open")
    page.keyboard.press("n")
    page.select_option("#new-table", "spicy-6-teams")
    page.get_by_label("Seat 3, your partner").select_option("random")
    page.click("#deal")
    expect(page.locator('.seat[data-place="3"] .name')).to_have_text("random")
    page.keyboard.press("r")
    expect(page.locator("#rules")).to_contain_text("Partners sit opposite")


def test_stepping_through_a_replay(visit):
    with SAMPLE.open("rb") as file:
        opening = StartPosition(RecordFile(file, "sample"))
    dealer = dealer_for()
    dealer.hint = "tests.support.recorded:Counting"
    page, record = visit(dealer, opening), read_records(SAMPLE)[0]
    page.goto("/")
    move = page.locator("#move")
    expect(move).to_contain_text("Move 0 of 39")
    expect(page.locator("#belief .truth")).to_have_count(27)
    expect(page.locator("#opinion li").first).to_contain_text(re.compile(r"middle card 8.*\d%"))
    for number in range(1, 40):
        page.click("#forward") if number < 4 else page.keyboard.press("ArrowRight")
        expect(move).to_contain_text(f"Move {number} of")
        shown = record.replay(number).view().history[-1].number
        assert re.search(rf": an? {shown}\.", page.inner_text("#caption"))
    expect(page.locator("#status")).to_have_text("bayes won with three trios.")

    page.fill("#scrub", "2")
    page.select_option("#seat", "2")
    expect(page.locator("#belief-title")).to_contain_text("seat 2 (forgetful)")
    page.reload()
    expect(move).to_contain_text("Move 2 of")
    expect(page.locator("#table .card.down")).to_have_count(25)
    expect(page.locator("#belief .truth")).to_have_count(0)
    page.select_option("#seat", "1")  # the one on move
    page.select_option("#agent", "memory")
    expect(page.locator("#opinion")).to_contain_text("its choice")
    page.fill("#game", "3")
    page.keyboard.press("Enter")
    expect(page.locator("#title")).to_contain_text("game 3 of 3. Nana")
    page.click("#autoplay")
    expect(move).to_contain_text("Move 28 of 28")


def test_an_opened_file_shows_names_as_text_and_damage_by_line(visit):
    page, record = visit(dealer_for()), played()
    names = ["<img src=x>", "<b>Zoë</b>", "&amp;"]
    line = to_line(GameRecord(record.settings, record.deal, record.moves, names)).encode()
    page.goto("/")
    page.wait_for_selector("#hint")

    def choose(content):
        file = {"name": "<i>.jsonl", "mimeType": "text/plain", "buffer": content}
        page.set_input_files("#record-file", file)

    choose(b"\n" + line[:50])
    expect(page.locator("#problem")).to_contain_text("<i>.jsonl, line 2: not valid JSON")
    expect(page.locator("#hint")).to_be_visible()
    choose(line)
    expect(page.locator(".seat .name")).to_have_text(names)
    expect(page.locator("main img")).to_have_count(0)
