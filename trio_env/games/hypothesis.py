"""Builds a whole game around one seat's view, drawing what that seat cannot know."""

import numpy as np

from trio_env.compiling import kernel
from trio_env.engine.state import BY_NUMBER, SWAPPING
from trio_env.engine.structs import Array
from trio_env.knowledge.belief import Seed, sample_deals
from trio_env.knowledge.tracking import GAME, look_at_own_hands
from trio_env.knowledge.view import View


@kernel
def _look_at_own_hands(games: Array) -> None:
    look_at_own_hands(games[0])


def game_that_fits(view: View, seed: Seed) -> Array:
    """One GAME record in which the view's seat has exactly this view."""
    rng = np.random.default_rng(seed)
    (deal,), seen, record = sample_deals(view, 1, rng), view._record, np.zeros(1, GAME)
    state = record["state"]
    state["public"], record["recall"] = seen["public"], seen["recall"]
    for seat, hand in enumerate(deal.hands):
        state["hands"][0, seat] = np.bincount(np.array(hand, int), minlength=BY_NUMBER)
    state["middle"][0, : len(deal.middle)] = [card or 0 for card in deal.middle]
    _look_at_own_hands(record)
    if view.settings.teams:
        _fill_team_secrets(record, view, deal.hands, rng)
    return record


def _fill_team_secrets(
    record: Array, view: View, hands: tuple[tuple[int, ...], ...], rng: np.random.Generator
) -> None:
    """Other seats know their partners' hands as the public does, and have offered any card."""
    seen, public = view._record, view._record["public"][0]
    players, teams = view.settings.num_players, view.settings.num_sides
    partnerships, offers = record["team"]["partnerships"][0], record["state"]["offers"][0]
    record["team"]["pairs"] = seen["pairs"]
    for seat in range(players):
        partnerships["partner"][seat] = seen["recall"]["hands"][0, (seat + teams) % players]
    partnerships[view.seat] = seen["partnership"][0]
    if public["phase"] == SWAPPING:
        first = int(public["turn_player"])
        for steps in range((view.player - first) % players):
            seat = (first + steps) % players
            if public["may_swap"][seat % teams]:
                offers[seat] = rng.choice([0, *hands[seat]])
        offers[view.seat] = view.offer or 0
