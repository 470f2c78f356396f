"""The chance of winning: its ends, its symmetries, and its calibration on a small scale."""

import numpy as np
import pytest

from tests.support.playing import chosen_deal, make_game, play
from tests.support.recorded import played, positions
from trio_env import TABLES, Deal, Game, Settings, win_probability
from trio_env.knowledge.winning import (
    LENGTH_MODEL,
    WIN_MODEL,
    win_probabilities,
    win_probability_of_each,
)
from trio_env.records import GameRecord, self_play
from trio_env.records.arrays import replayed


@pytest.mark.parametrize("table", TABLES)
def test_it_is_0_or_1_only_at_the_end(table):
    record = played(table)
    seats = range(record.settings.num_players)
    views = [game.view(seat) for game in positions(record) for seat in seats]
    *before, last = win_probability_of_each(views).reshape(-1, len(seats)).tolist()
    assert [*before[-1], *last] == [win_probability(view) for view in views[-2 * len(seats) :]]
    assert all(0 < chance < 1 for row in before for chance in row)
    assert last == [float(seat in record.result.winners) for seat in seats]
    assert np.mean(before[0]) == pytest.approx(1 / record.settings.num_sides, abs=0.12)


def test_nobody_wins_a_game_that_is_cut_off_and_a_forfeit_is_lost():
    cut_off = played(max_turns=2)
    assert [win_probability(cut_off.replay().view(seat)) for seat in range(3)] == [0, 0, 0]
    game = GameRecord(cut_off.settings, cut_off.deal, [], forfeit=True).replay()
    chances = [win_probability(game.view(seat)) for seat in range(3)]
    assert chances == [seat != game.player for seat in range(3)]


def test_a_sure_win_is_seen_by_both_sides():
    deal = chosen_deal("nana-2", [7, 7, 1, 1, 1, 2, 2, 2, 3, 3], middle=[7], first_player=1)
    game = play(make_game("nana-2", deal), "middle 0", "middle 1", "high 0", "high 0")
    assert win_probability(game.view(0)) > 0.95
    assert win_probability(game.view(1)) < 0.05


@pytest.mark.parametrize("table", ["spicy-3", "simple-6-teams"])
def test_turning_the_table_changes_nothing(table):
    record = played(table)
    deal, players = record.deal, record.settings.num_players
    hands = (deal.hands[-1], *deal.hands[:-1])
    turned = Deal(hands, deal.middle, (deal.first_player + 1) % players)
    twin = GameRecord(record.settings, turned, record.moves)
    for game, other in zip(positions(record), positions(twin), strict=True):
        assert win_probability(game.view(0)) == pytest.approx(win_probability(other.view(1)), 1e-4)


def test_only_a_side_that_still_gets_a_turn_can_win():
    deal = chosen_deal("nana-2", [7, 7, 1, 1, 1, 2, 2, 2, 3, 3], middle=[7], first_player=1)
    game = play(make_game("nana-2", deal), "middle 0", "middle 1", "high 0", "high 0")
    last_turn = GameRecord(Settings(2, "nana", max_turns=2), game.deal, game.moves).replay()
    assert win_probability(last_turn.view(0)) > 0.95
    assert win_probability(last_turn.view(1)) == 1e-4
    one_turn = Game(Settings(max_turns=1), seed=0)
    assert max(win_probability(one_turn.view(seat)) for seat in range(3)) < 0.03


@pytest.mark.parametrize(
    ("table", "cap"),
    [("simple-3", 10_000), ("spicy-6", 10_000), ("simple-4-teams", 10_000), ("simple-3", 12)],
)
def test_it_is_calibrated_and_sharper_than_a_constant(table, cap):
    records = list(self_play("champion-v2", 400, Settings.from_name(table, cap)))
    models = WIN_MODEL.load(), LENGTH_MODEL.load()
    won, rows = np.array([record.result.payoffs for record in records]) > 0, []
    for step, (games, running) in enumerate(replayed(records)):
        seat = step % TABLES[table].num_players
        chances = win_probabilities(games.views(running, seat), *models)
        rows.append([chances, won[running, seat]])
    chances, wins = np.concatenate(rows, 1)
    assert np.mean((chances - wins) ** 2) < 0.93 * wins.var()
    for third in np.array_split(chances.argsort(), 3):
        assert chances[third].mean() == pytest.approx(wins[third].mean(), abs=0.05)


def test_it_asks_for_a_view():
    with pytest.raises(TypeError, match="expected a View, not a Game"):
        win_probability(Game(seed=0))
