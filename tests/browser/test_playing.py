"""The keyboard, the pace and the layout during a game."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.support import SORTED, button_for, dealer_for, moves_made, reach_move, stop_time
from tests.support.recorded import BROKEN, SLOW, Broken, played
from trio_env import Deal, Settings
from trio_env.engine.settings import NAMED_TABLES
from trio_env.records import GameRecord, read_records


@pytest.mark.parametrize("key", ["r", "n"])
def test_agents_wait_behind_a_dialog(visit, key):
    page = visit(dealer_for(pace=10))
    stop_time(page)
    page.keyboard.press(key)
    page.clock.run_for(60_000)
    assert moves_made(page) == 0
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_count(0)
    page.clock.run_for(60_000)
    page.wait_for_selector('#table[data-moves="1"]')


def test_a_pause_outlasts_a_reload(visit):
    page = visit(dealer_for(pace=10))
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
    page = visit(dealer_for(record_to=path))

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
    dealer = dealer_for("simple-4-teams", pace=10)
    dealer.specs = ["memory", "bayes", "random"]
    page = visit(dealer)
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
def test_six_seats_keep_their_places_and_fit_a_phone(scripted, table):
    record = played(table, max_turns=12)
    page = scripted(record, viewport={"width": 390, "height": 720})
    page.goto("/")
    boxes = "(all) => all.map((one) => [one.offsetLeft, one.offsetTop, one.offsetWidth])"
    layouts = []
    for move, (view, action) in enumerate(record.decisions()):
        if view.seat == 0:
            reach_move(page, move)
            layouts.append(page.locator(".seat").evaluate_all(boxes))
            assert min(box[2] for box in page.locator(".seat .card").evaluate_all(boxes)) >= 38
            for part in ('.seat[data-place="0"]', "#pause"):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99, timeout=1000)
            assert page.evaluate("scrollY") == 0
            button_for(page, action, 6).click()
    page.wait_for_selector("#rematch")
    assert layouts == [layouts[0]] * len(layouts)
    assert page.locator(".seat").evaluate_all(boxes)[1:] == layouts[0][1:]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_failing_agent_is_explained_also_after_a_reload_and_resume_tries_again(
    visit, monkeypatch, caplog
):
    page = visit(dealer_for(agent=BROKEN))
    page.goto("/")
    for _ in range(2):
        expect(page.locator("#problem")).to_have_text(
            re.compile(rf"^The agent '{BROKEN}' failed in seat \d: .* Resume tries again\.")
        )
        expect(page.locator("#pause")).to_have_text("Resume")
        page.reload()
    assert caplog.text.count("Traceback") == 1
    monkeypatch.setattr(Broken, "act", lambda self, view: view.legal_actions[-1])
    page.get_by_role("button", name="Resume").click()
    page.wait_for_selector("#hint")
    page.reload()
    page.wait_for_selector("#hint")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_new_game_is_played_while_the_last_ones_agent_still_thinks(visit, slow_agent):
    page = visit(dealer_for(agent=SLOW))
    page.goto("/")
    page.wait_for_selector("#status[aria-busy=true]")
    assert slow_agent.asked.wait(60)
    page.click("#new-game")
    for select in page.locator("#new-agents select").all():
        select.select_option("memory")
    page.click("#deal")
    page.wait_for_selector("#hint")
    expect(page.locator(".seat .name")).to_have_text(["You", "memory 1", "memory 2"])
    expect(page.locator("#problem")).to_be_hidden()


def test_a_game_that_ends_before_the_first_move_is_not_recorded(scripted, tmp_path):
    record = GameRecord(Settings(), Deal(SORTED.hands, SORTED.middle, first_player=2), [0, 0, 0])
    page = scripted(record, {"record_to": tmp_path / "games.jsonl"})
    page.goto("/")
    expect(page.locator("#status")).to_contain_text("won with the trio of 7s")
    assert not list(tmp_path.iterdir())


def test_the_page_explains_its_marks(visit):
    page = visit(dealer_for("spicy-3", pace=10))
    page.goto("/")
    expect(page.get_by_text("“low 2” and “high 2” are the ends of seat 2's hand")).to_be_visible()
    page.click("#show-rules")
    for words in ("Ask the same end of a hand again", "in a card's corners", "↔5 means"):
        expect(page.get_by_text(words)).to_be_visible()


def test_a_new_game_on_a_small_table_offers_no_champion(visit):
    page = visit(dealer_for(agent="champion", hint=None))
    page.goto("/")
    page.wait_for_selector(".seat")
    page.click("#new-game")
    page.select_option("#new-table", NAMED_TABLES["easy"].name)
    expect(page.locator("#new-agents select").first).to_have_value("bayes")
    assert "champion" not in page.locator("#new-agents").inner_html()
    page.click("#deal")
    expect(page.locator("#title")).to_contain_text("numbers to")
    page.click("#hint")
    expect(page.locator("#status")).to_contain_text("Hint: ")
