"""No key or click plays what was not chosen."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import SORTED, button_for, moves_made
from tests.support.recorded import COUNTING, SLOW, played
from trio_env import Deal, Settings
from trio_env.records import GameRecord


@pytest.fixture
def my_move(scripted):
    """A page on which the person is on move. Its `steps` lists the moves that it has sent."""

    def my_move(record=None, **options):
        page = scripted(record or GameRecord(Settings(), SORTED, []), options)
        page.steps = []
        page.on("request", lambda one: one.url.endswith("/step") and page.steps.append(one))
        page.goto("/")
        page.wait_for_selector("#hint")
        return page

    return my_move


def assert_nothing_was_played(page):
    page.evaluate("fetch('api/setup').then(() => null)")  # requests are reported in order
    assert not [one for one in page.steps if "action" in one.post_data_json]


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


@pytest.mark.parametrize(
    ("key", "button"), [("r", ".primary"), ("n", "#deal"), ("n", "#new-cancel")]
)
def test_a_second_enter_after_a_dialog(my_move, key, button):
    page = my_move()
    page.keyboard.press("ArrowRight")
    page.keyboard.press(key)
    page.focus(f"dialog[open] {button}")
    for _ in range(2):
        page.keyboard.press("Enter")
    page.wait_for_selector("#hint")
    page.keyboard.press("Enter")
    assert_nothing_was_played(page)


def test_enter_while_a_hint_is_on_its_way(my_move, slow_agent):
    page = my_move(hint=SLOW)
    for key in ("ArrowRight", "h", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_have_text("Waiting for the hint")
    slow_agent.go.set()
    expect(page.locator(".hinted")).to_be_focused()
    assert_nothing_was_played(page)


def test_a_late_hint_leaves_the_focus_on_a_card_that_was_picked_since(my_move, slow_agent):
    page = my_move(hint=SLOW)
    page.keyboard.press("h")
    page.keyboard.press("ArrowRight")
    slow_agent.go.set()
    page.wait_for_selector(".hinted")
    page.keyboard.press("Enter")
    expect(page.locator("#caption")).to_contain_text("You revealed your lowest card")


def test_a_held_enter_on_hint(my_move):
    page = my_move(hint=COUNTING)
    page.focus("#hint")
    page.keyboard.down("Enter")
    expect(page.locator(".hinted")).to_be_focused()
    for _ in range(3):
        page.keyboard.down("Enter")
    assert_nothing_was_played(page)


def test_a_second_enter_on_hint(my_move):
    page = my_move(hint=COUNTING)
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    page.press("#hint", "Enter")
    page.wait_for_selector(".hinted")
    page.keyboard.press("Enter")
    assert_nothing_was_played(page)


def test_enter_does_not_carry_a_choice_into_the_next_turn(my_move):
    page = my_move(GameRecord(Settings(), SORTED, [12, 0, 0, 1, 0, 1]))
    for action, move in ((12, 1), (0, 6)):
        button_for(page, action, 3).focus()
        page.keyboard.press("Enter")
        page.wait_for_selector(f'#table[data-moves="{move}"] #hint')
    page.steps.clear()
    page.keyboard.press("Enter")
    assert_nothing_was_played(page)


def click_twice(page, button, then_shown, click_count):
    """The second click lands where `button` was, and `then_shown` has been moved there."""
    box = page.locator(button).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.evaluate("Object.defineProperty(Event.prototype, 'timeStamp', {get: () => 1})")
    page.mouse.down()
    page.mouse.up()
    page.steps.clear()
    page.locator(then_shown).wait_for()
    page.locator(then_shown).evaluate(
        "(one, {x, y}) => one.style.cssText = `position: fixed; left: ${x}px; top: ${y}px`", box
    )
    page.mouse.down(click_count=click_count)
    page.mouse.up(click_count=click_count)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("click_count", [1, 2], ids=["touch", "mouse"])
def test_a_double_click_on_rematch_or_in_a_dialog(my_move, click_count):
    whole = played("simple-4-teams")
    settings = Settings(4, teams=True, max_turns=1)
    deal = Deal(whole.deal.hands, (), first_player=0)
    page = my_move(GameRecord(settings, deal, [34, 34, 34, 34, 0, 1]))
    page.click("#show-rules")
    click_twice(page, "#rules-dialog .primary", "#decline", click_count)
    assert_nothing_was_played(page)
    page.reload()
    for action, move in ((34, 0), (0, 4), (1, 5)):
        page.wait_for_selector(f'#table[data-moves="{move}"] #hint')
        button_for(page, action, 4).click()
    page.wait_for_selector("#rematch")
    click_twice(page, "#rematch", "#decline", click_count)
    assert_nothing_was_played(page)
