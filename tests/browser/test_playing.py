"""The keyboard, the pace and the layout during a game."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.support import button_for, host_for, reach_move
from tests.support.recorded import played
from trio_env import Deal, Settings
from trio_env.records import GameRecord, read_records

CARDS = [number for number in range(1, 13) for _ in range(3)]
SORTED = Deal(tuple(tuple(CARDS[start : start + 9]) for start in (0, 9, 18)), tuple(CARDS[27:]))


def moves_made(page):
    return page.request.get(f"/api/games/{page.url.split('=')[1]}").json()["moves"]


def stop_time(page):
    page.clock.install()
    page.goto("/")
    page.wait_for_selector(".seat")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)


def test_a_hint_keeps_the_focus_when_the_seen_cards_are_shown(scripted):
    page = scripted(GameRecord(Settings(), SORTED, []), {"hint": "tests.support.recorded:Counting"})
    page.goto("/")
    page.wait_for_selector("#hint")
    page.keyboard.press("h")
    page.wait_for_selector(".hinted")
    page.keyboard.press("m")
    expect(page.locator(".hinted:focus")).to_have_attribute("title", "Reveal middle card 8")
    page.keyboard.press("Enter")
    expect(page.locator("#caption")).to_contain_text("You revealed middle card 8")

    # That card now lies face up. The focus waits at its place, where Enter plays nothing.
    expect(page.locator('.slot:focus > [data-key="middle-8"]')).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("#caption")).to_contain_text("You revealed middle card 7")
    assert moves_made(page) == 2


def test_enter_asks_the_same_end_again_and_deals_no_rematch(scripted):
    page = scripted(GameRecord(Settings(), SORTED, []))
    page.goto("/")
    page.wait_for_selector("#hint")
    address = page.url
    button_for(page, 4, 3).focus()  # the low end of seat 2, which holds the 7s
    for move in (1, 2, 3):
        page.keyboard.press("Enter")
        page.wait_for_selector(f'#table[data-moves="{move}"]')
    expect(page.locator("#status")).to_have_text("You won with the trio of 7s.")
    assert page.locator("button:focus").count() == 0
    page.keyboard.press("Enter")
    assert moves_made(page) == 3 and page.url == address


@pytest.mark.parametrize("key", ["r", "n"])
def test_agents_wait_behind_a_dialog(visit, key):
    page = visit(host_for(pace=10))
    stop_time(page)
    page.keyboard.press(key)
    page.clock.run_for(60_000)
    assert moves_made(page) == 0
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_count(0)
    page.clock.run_for(60_000)
    page.wait_for_selector('#table[data-moves="1"]')


def test_a_pause_outlasts_a_reload(visit):
    page = visit(host_for(pace=10))
    stop_time(page)
    page.keyboard.press("p")
    page.reload()
    expect(page.locator("#status")).to_contain_text("Paused.")
    page.clock.run_for(60_000)
    assert moves_made(page) == 0
    page.get_by_role("button", name="Resume").click()
    page.clock.run_for(60_000)
    page.wait_for_selector('#table[data-moves="1"]')


def test_your_move_shows_only_when_a_card_can_be_played(scripted):
    deal = Deal(SORTED.hands, SORTED.middle, first_player=2)
    page = scripted(GameRecord(Settings(), deal, [0, 1]), {"pace": 10})
    stop_time(page)
    for move in (1, 2):
        page.clock.run_for(10_000)
        page.wait_for_selector(f'#table[data-moves="{move}"]')
    assert page.locator("button.card").count() == 0
    assert page.inner_text("#status") == "You are next."
    page.clock.run_for(20_000)
    assert page.locator("button.card").count() and "Your move" in page.inner_text("#status")


def test_only_a_game_that_was_played_is_recorded_and_a_failure_is_explained(
    visit, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    path = tmp_path / "games.jsonl"
    page = visit(host_for(record_to=path))

    def deal_again(after_a_move):
        page.wait_for_selector("#hint")
        if after_a_move:
            page.locator("#middle button").first.click()
            expect(page.locator("#caption")).to_contain_text("You revealed")
        address = page.url
        page.click("#new-game")
        page.click("#deal")
        page.wait_for_url(lambda url: url != address)

    page.goto("/")
    deal_again(after_a_move=False)
    deal_again(after_a_move=True)
    assert [record.info["seed"] for record in read_records(path)] == [2]
    path.unlink()
    path.mkdir()
    deal_again(after_a_move=True)
    page.wait_for_selector("#hint")
    cause = r"^cannot write records to \S+: Is a directory\. The game is in "
    expect(page.locator("#problem")).to_have_text(re.compile(cause))


def test_the_partner_stays_the_partner_on_another_table(visit):
    host = host_for("simple-4-teams", pace=10)
    host.specs = ["memory", "bayes", "random"]
    page = visit(host)
    page.goto("/")
    page.wait_for_selector(".seat")
    page.click("#new-game")
    for table, agents in [
        ("simple-6-teams", "memory random bayes memory memory"),
        ("simple-3", "memory random"),
        ("spicy-4-teams", "memory bayes random"),
    ]:
        page.select_option("#new-table", table)
        assert [
            one.input_value() for one in page.locator("#new-agents select").all()
        ] == agents.split()


@pytest.mark.parametrize("table", ["spicy-6", "simple-6-teams"])
def test_six_seats_keep_their_places_on_a_phone(scripted, table):
    record = played(table)
    page = scripted(record, viewport={"width": 390, "height": 844})
    page.goto("/")
    boxes = "(all) => all.map((one) => [one.offsetLeft, one.offsetTop, one.offsetWidth])"
    layouts = []
    for move, (view, action) in enumerate(record.decisions()):
        if view.seat == 0:
            reach_move(page, move)
            layouts.append(page.locator(".seat").evaluate_all(boxes))
            assert min(box[2] for box in page.locator(".seat .card").evaluate_all(boxes)) >= 38
            button_for(page, action, 6).click()
    page.wait_for_selector("#rematch")
    assert layouts == [layouts[0]] * len(layouts)
    assert page.locator(".seat").evaluate_all(boxes)[1:] == layouts[0][1:]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_explains_its_marks(visit):
    page = visit(host_for("spicy-3", pace=10))
    page.goto("/")
    expect(page.get_by_text("“low 2” and “high 2” are the ends of seat 2's hand")).to_be_visible()
    page.click("#show-rules")
    for words in ("Ask the same end of a hand again", "in a card's corners", "↔5 means"):
        expect(page.get_by_text(words)).to_be_visible()
