"""Builds whole games around one seat's view, drawing what that seat cannot know."""

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.engine.state import BY_NUMBER, SWAPPING
from trio_env.knowledge.belief import Reading, Seed, sample_deals
from trio_env.knowledge.tracking import GAME, look_at_own_hands
from trio_env.knowledge.view import View


@kernel(allocates=True)
def _look_at_own_hands(games: Array) -> None:
    for index in range(len(games)):
        look_at_own_hands(games[index])


def games_that_fit(view: View, count: int, seed: Seed, reading: Reading = False) -> Array:
    """GAME records in which the view's seat has exactly this view."""
    rng = np.random.default_rng(seed)
    deals = sample_deals(view, count, rng, reading=reading)
    seen, records = view._record, np.zeros(count, GAME)
    state, settings = records["state"], view.settings
    state["public"], records["recall"] = seen["public"], seen["recall"]
    for seat in range(settings.num_players):
        cards = np.array([deal.hands[seat] for deal in deals], int)[..., None]
        state["hands"][:, seat] = (cards == np.arange(BY_NUMBER)).sum(1)
    state["middle"][:, : settings.middle_size] = [
        [card or 0 for card in one.middle] for one in deals
    ]
    _look_at_own_hands(records)
    for index in range(count if settings.teams else 0):
        _fill_team_secrets(records[index : index + 1], view, deals[index].hands, rng)
    return records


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
