"""The `odds` level, against the belief that it sums up and against positions worked by hand."""

import numpy as np
import pytest

from tests.support.playing import (
    OTHER_TABLES,
    SOME_TABLES,
    TABLE_NAMES,
    chosen_deal,
    make_game,
    pass_to,
    play,
)
from tests.support.playing import positions as positions_of
from trio_env import belief, observation_layout, observe

REVEAL_PARTS = [n for n, part in observation_layout("odds").items() if part.stop - part.start == 22]
LOW_OWN, HIGH_OWN, LOW_NEXT, HIGH_NEXT = range(4)


def parts_of(view, level="odds"):
    return observation_layout(level).split(observe(view, level)["observation"])


@pytest.mark.parametrize("table", TABLE_NAMES + OTHER_TABLES)
def test_every_seat_gets_values_from_0_to_1_and_only_for_what_it_can_do(table):
    assert observation_layout("odds").size <= 256
    for game, model, _ in positions_of(table, 0, max_turns=30):
        for seat in range(model.players):
            seen = observe(view := game.view(seat), "odds")
            assert 0 <= seen["observation"].min() <= seen["observation"].max() <= 1
            parts = observation_layout("odds").split(seen["observation"])
            assert parts["waiting"][0] == (game.over or seat != game.player)
            if not parts["waiting"][0]:
                assert all(not parts[n][view.action_mask[:22] == 0].any() for n in REVEAL_PARTS)
                assert np.array_equal(parts["offer_held"] > 0, view.action_mask[22:34])


@pytest.mark.parametrize("table", SOME_TABLES)
def test_the_chances_are_those_of_the_belief(table):
    for game, _, _ in positions_of(table, 1, max_turns=40):
        if (view := game.view()).phase != "reveal":
            continue
        odds, chance = parts_of(view), parts_of(view, "belief")["trio_chance"]
        unseen = [12 + place for place in view.middle_places if place not in view.known_middle]
        described = view.action_mask[:22].copy()
        described[unseen[1:]] = 0
        likeliest = belief(view, exact=False).reveals.max(1)
        assert odds["certainty"] == pytest.approx(likeliest * described, abs=1e-5)
        assert odds["trio_root"] ** 2 == pytest.approx(chance * described, abs=1e-5)
        assert odds["trio_share"] * odds["best_trio"] == pytest.approx(chance * described, abs=1e-5)
        assert odds["is_best"][chance.argmax()] == (chance.max() > 0)
        assert (np.maximum(odds["win_root"], odds["contested"]) <= odds["trio_root"] + 1e-6).all()


def test_a_sure_trio_wins_only_if_it_is_the_sevens():
    game = make_game("simple-3", chosen_deal("simple-3", [1, 1, 1, 2, 3, 4, 7, 7, 7]))
    parts = parts_of(game.view())
    assert parts["trio_root"][[LOW_OWN, HIGH_OWN]].tolist() == [1, 1]
    assert parts["win_root"][[LOW_OWN, HIGH_OWN]].tolist() == [0, 1]
    assert parts_of(play(game, "high 0").view())["target_wins"].tolist() == [1, 1]


def test_showing_a_card_that_the_others_need_gives_it_away():
    hands = [2, 4, 4, 5, 5, 6, 6, 8, 9], [2, 3, 3, 5, 6, 8, 8, 9, 9], [1, 1, 3, 4, 7, 7, 7, 10, 10]
    game = make_game("simple-3", chosen_deal("simple-3", *hands, first_player=2))
    before = parts_of(game.view(0))
    after = parts_of(play(game, "low 1", "high 2").view())
    assert not before["gives"].any() and not before["contested"].any()
    assert after["gives"][LOW_OWN] == pytest.approx((1 - after["trio_root"][LOW_OWN] ** 2) / 2)
    assert after["gives"][LOW_NEXT] == after["gives"][HIGH_OWN] == 0
    assert after["contested"][LOW_NEXT] == pytest.approx(after["trio_root"][LOW_NEXT] / 2**0.5)


def test_only_an_unknown_card_can_add_to_what_the_viewer_alone_can_reach():
    game = make_game("simple-3", chosen_deal("simple-3", [1, 2, 3, 4, 5, 6, 8, 9, 12]))
    parts, shows = parts_of(game.view()), belief(game.view(), exact=False).reveals
    assert parts["gains"][LOW_OWN] == parts["gains"][HIGH_OWN] == 0
    assert 0 < parts["gains"][LOW_NEXT] < shows[LOW_NEXT, 0] / 2


def test_offers_are_described_during_swaps_and_reveals_after_them():
    deal = chosen_deal("simple-4-teams", [1, 2, 2, 5, 6, 6, 8, 12, 12])
    parts = parts_of((game := make_game("simple-4-teams", deal)).view())
    assert parts["swapping"] == 1 and not any(parts[name].any() for name in REVEAL_PARTS)
    assert (3 * parts["offer_held"]).tolist() == [1, 2, 0, 0, 1, 2, 0, 1, 0, 0, 0, 2]
    assert parts["offer_at_end"].nonzero()[0].tolist() == [0, 11]
    assert parts["offer_lands"][[0, 11]] == pytest.approx(1) and parts["offer_lands"][5] < 0.05
    assert 3 * parts["offer_reach"][[0, 11]] == pytest.approx([1, 2])
    assert 3 * parts["offer_uncovers"] == pytest.approx([2] + [0] * 11)
    after = parts_of(pass_to(game, 0).view())
    assert after["trio_share"].max() == 1 and not after["offer_held"].any()
