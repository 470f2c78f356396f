import re

from trio_env import Deal, Settings
from trio_env.play.human_game import Dealer
from trio_env.render.words import move_of

CARDS = [number for number in range(1, 13) for _ in range(3)]
SORTED = Deal(tuple(tuple(CARDS[start : start + 9]) for start in (0, 9, 18)), tuple(CARDS[27:]))


def moves_made(page):
    return page.request.get(f"/api/games/{page.url.split('=')[1]}").json()["moves"]


def stop_time(page):
    page.clock.install()
    page.goto("/")
    page.wait_for_selector(".seat")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)


def dealer_for(table="simple-3", agent="memory", **options):
    settings = Settings.from_name(table)
    options = {"hint": "memory", "seed": 1, "pace": 0} | options
    return Dealer(settings, [agent] * (settings.num_players - 1), **options)


def button_for(page, action, num_players):
    """Found as a person would find it: by where it lies, or by its number."""
    move = move_of(action, 0, num_players)
    if move.end:
        ends = page.locator(f'.seat[data-place="{move.holder}"] button.card')
        return ends.first if move.end == "low" else ends.last
    if move.place is not None:
        return page.locator("#middle .slot").nth(move.place).locator("button")
    name = f"Offer the {move.offer} " if move.offer else "Decline to swap"
    return page.get_by_role("button", name=re.compile(f"^{name}")).first


def reach_move(page, number):
    """Wait until the person can make that move."""
    page.wait_for_selector(f'#table[data-moves="{number}"] #hint')
