"""Belief that reads choices: what always holds of it, and that it does read."""

import copy
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.left_out_styles import BestChance
from tests.support.playing import SOME_TABLES, TABLE_NAMES, Repeater, chosen_deal, make_game, play
from tests.support.playing import positions as odd_positions
from tests.support.recorded import SAMPLE, played, positions
from trio_env import (
    INPUTS,
    TABLES,
    BatchEnv,
    Deal,
    Game,
    Settings,
    belief,
    make_agent,
    sample_deals,
    trio_v0,
)
from trio_env.knowledge.reading.reader import READER, Reader
from trio_env.records import GameRecord, self_play
from trio_env.records.arrays import replayed


def chances_of_the_truth(game, found):
    in_hands = [
        found.hands[seat, place, card - 1]
        for seat, hand in enumerate(game.hands)
        for place, card in enumerate(hand)
    ]
    return np.array(in_hands + [found.middle[p, n - 1] for p, n in enumerate(game.middle) if n])


def checksum(table, reading):
    hands = belief(played(table).replay(14).view(), exact=False, reading=reading).hands
    return hands.ravel() @ np.sin(np.arange(hands.size)) + len(hands) * 10


def same(first, second):
    return all(map(np.array_equal, first, second))


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_it_rules_out_just_what_plain_belief_does(table):
    for move, (game, _, _) in enumerate(odd_positions(table, seed=3)):
        view, exact = game.view(move % game.settings.num_players), move % 3 == 0
        plain, read = belief(view, exact), belief(view, exact, reading=True)
        assert chances_of_the_truth(game, read).min() > 0
        for before, after in zip(plain, read, strict=True):
            assert np.array_equal(before > 0, after > 0)
            np.testing.assert_allclose(after.sum(-1), before.sum(-1), atol=1e-9)


def test_the_wildest_hints_leave_the_truth_a_chance(monkeypatch):
    rng = np.random.default_rng(0)
    hints = lambda *_: rng.choice([-1e30, 1e30], (1, 6, 12, 4)).astype(np.float32)  # noqa: E731
    monkeypatch.setattr(Reader, "read_view", hints)
    for table in ("nana-2", "simple-3", "spicy-6-teams"):
        for game in positions(played(table)):
            for exact in (False, True):
                assert (
                    chances_of_the_truth(game, belief(game.view(), exact, reading=True)).min() > 0
                )


@pytest.mark.parametrize("table", SOME_TABLES)
def test_an_onlooker_learns_from_the_events_what_the_game_made_public(table):
    reader = READER.load()
    for game, _, _ in odd_positions(table, seed=1):
        view = game.view()
        reader.read_view(view)
        public, onlooker = view._record["public"], reader._latest.array["reading"]["onlooker"]
        for name in ("hands", "middle", "team_at_least", "last_news_turn"):
            assert onlooker["recall"][name].tobytes() == view._record["recall"][name].tobytes()
        for name in ("hand_sizes", "in_middle", "face_up", "target", "taken_by", "turn"):
            assert np.array_equal(onlooker["state"]["public"][name], public[name])


def test_it_depends_on_the_view_alone_however_that_was_reached():
    record = played("simple-4-teams", agent="bayes")
    moves, env = len(record.moves) - 4, trio_v0.env(num_players=4, teams=True)
    env.reset(options=vars(record.deal))
    for action in record.moves[:moves]:
        belief(env.unwrapped.view("player_1"), reading=True)
        env.step(action)
    view = record.replay(moves).view(1)
    expected = belief(view, reading=True)
    belief(played("nana-2").replay().view(), reading=True)
    belief(record.replay().view(0), reading=True)
    others = env.unwrapped.view("player_1"), Game.sample(view, 0).view(1), copy.deepcopy(view)
    for other in (*others, pickle.loads(pickle.dumps(view))):
        assert same(belief(other, reading=True), expected)
    assert not same(belief(view), expected)


@pytest.mark.parametrize("only_seat", [None, 1])
def test_a_batch_that_reads_move_by_move_gets_the_same_bits(only_seat):
    reader = READER.load()
    for games, running in replayed([played(table) for table in SOME_TABLES]):
        if only_seat is not None:
            running = running[games.public["player"][running] == only_seat]
        for hints, index in zip(games.batch_of(running)._hints(reader), running, strict=True):
            assert np.array_equal(hints, reader.read_view(games.view(index))[0])


@pytest.mark.parametrize("table", ["spicy-3", "simple-6-teams"])
def test_turning_the_table_changes_nothing(table):
    record = played(table, agent="bayes")
    deal, players = record.deal, record.settings.num_players
    hands = (deal.hands[-1], *deal.hands[:-1])
    turned = Deal(hands, deal.middle, (deal.first_player + 1) % players)
    twin = GameRecord(record.settings, turned, record.moves)
    for move in (3, 12, 25):
        views = record.replay(move).view(0), twin.replay(move).view(1)
        first, second = (belief(view, reading=True).reveals for view in views)
        np.testing.assert_allclose(first, second, atol=1e-6)


def test_it_makes_no_difference_which_unseen_place_was_turned():
    deal = chosen_deal("simple-3", middle=[5, 5, 9])
    first, second = (
        belief(play(make_game("simple-3", deal), f"middle {place}", "low 1").view(), reading=True)
        for place in range(2)
    )
    np.testing.assert_allclose(first.hands, second.hands, atol=1e-12)


def test_a_seat_that_goes_for_the_low_ends_probably_holds_a_1():
    deal = chosen_deal(
        "simple-3", [4, 5, 5, 6, 6, 7, 8, 8, 9], [2], [3, 4, 6, 9, 9, 10, 10, 11, 12]
    )
    chances = [
        belief(play(make_game("simple-3", deal | {"first_player": 1}), ask).view(0), reading=True)
        for ask in ("low 0", "high 0")
    ]
    after_low, after_high = (found.hands[1, 0, 0] for found in chances)
    assert after_low > after_high + 0.05


@pytest.mark.parametrize(
    ("agent", "table"),
    [("champion-v1", "simple-3"), ("bayes", "spicy-4"), ("bayes", "simple-4-teams")],
)
def test_it_lowers_the_log_loss(agent, table):
    losses = np.zeros(2)
    for record in self_play(agent, 200, table):
        game = record.replay(len(record.moves) // 2)
        found = (belief(game.view(), exact=False, reading=reading) for reading in (False, True))
        losses -= [np.log(chances_of_the_truth(game, one)).sum() for one in found]
    assert losses[1] < 0.985 * losses[0]


@pytest.mark.parametrize("table", ["simple-3", "simple-4-teams"])
def test_samples_and_the_approximation_follow_the_read_belief(table):
    view = played(table, agent="bayes").replay(16).view()
    reader = "reading-v1"  # its bolder hints stand out from the noise of sampling
    exact, counts = belief(view, reading=reader).hands, np.zeros(belief(view).hands.shape)
    for deal in sample_deals(view, 3000, seed=0, reading=reader):
        for seat, hand in enumerate(deal.hands):
            counts[seat, np.arange(len(hand)), np.array(hand, int) - 1] += 1
    assert abs(counts / 3000 - exact).max() < 0.035 < abs(belief(view).hands - exact).max() / 2
    errors = [abs(belief(view, False, reading=one).hands - exact).sum() for one in (reader, False)]
    assert errors[0] < errors[1] / 2
    games = [Game.sample(view, seed, reading=reader) for seed in range(20)]
    assert all(game.view(view.seat) == view for game in games)
    drawn = [sample_deals(view, 1, seed, reading=reader)[0].hands for seed in range(20)]
    assert (
        [game.hands for game in games] == drawn != [Game.sample(view, s).hands for s in range(20)]
    )


def test_a_very_long_game_is_read_too():
    game = Game(Settings(max_turns=1500), seed=0)
    while not game.over:
        game.step(Repeater().act(game.view()))
    assert len(game.moves) >= 3000
    assert chances_of_the_truth(game, belief(game.view(), reading=True)).min() > 1e-6


@pytest.mark.parametrize("reading", [None, 1, 0.5, b"reader"])
def test_reading_is_a_flag_or_a_path(reading):
    with pytest.raises(TypeError, match="reading must be True, False or a reader's name or path"):
        belief(Game(seed=0).view(), reading=reading)


@pytest.mark.parametrize("name", READER.names)
def test_a_named_reader_keeps_its_values_for_good(name):
    pins = json.loads((SAMPLE.parent / "readers-v1.json").read_text())[name]
    assert {table: checksum(table, name) for table in TABLES} == pytest.approx(pins, rel=1e-6)


def test_true_means_the_newest_reader_and_the_champions_inputs_keep_the_first():
    view = played("simple-4-teams").replay(20).view()
    assert same(belief(view, reading=True), belief(view, reading="reading-v2"))
    assert not same(belief(view, reading=True), belief(view, reading="reading-v1"))
    first = READER.load("reading-v1").digest
    assert INPUTS["scorer-v2"].reader.digest == first
    assert make_agent("champion-v2").policy.reader.digest == first


def test_a_name_works_wherever_a_file_does_and_no_file_can_take_it(tmp_path, monkeypatch):
    view, batch = played("spicy-3").replay(20).view(), BatchEnv(64, mode="spicy")
    monkeypatch.chdir(tmp_path)
    shutil.copy(READER.shipped, "reading-v1")
    file = READER.shipped.with_name("reading-v1.safetensors")
    for use in (
        lambda reading: belief(view, reading=reading).hands.tolist(),
        lambda reading: sample_deals(view, 8, seed=0, reading=reading),
        lambda reading: [Game.sample(view, seed, reading=reading).hands for seed in range(8)],
        lambda reading: batch.reset(0, view=view, reading=reading) and batch.state().tolist(),
        lambda reading: INPUTS["scorer-v2"].with_reader(reading).encode(view).tolist(),
    ):
        assert use("reading-v1") == use(file) != use("./reading-v1") == use("reading-v2")
        with pytest.raises(ValueError, match="one of reading-v1, reading-v2"):
            use("reading-v9")


def test_another_convention_of_swapping_misleads_only_the_first_reader():
    losses = np.zeros(3)
    for record in self_play(BestChance(), 60, Settings.from_name("simple-4-teams", 50)):
        game = record.replay(len(record.moves) // 2)
        found = (belief(game.view(), False, reading=one) for one in (False, *READER.names))
        losses -= [np.log(chances_of_the_truth(game, one)).sum() for one in found]
    assert losses[1] > 1.1 * losses[0] and losses[2] < 1.04 * losses[0]


def test_great_doubt_gives_plain_belief():
    view, weights = played().replay(20).view(), READER.load().weights
    doubting = Reader(weights | {"doubt.bias": np.full(1, 1000, np.float32)})
    assert abs(doubting.read_view(view)).max() < 1e-4 < 0.1 < READER.load().read_view(view).max()


def test_neither_model_needs_torch():
    script = (
        "import sys; sys.modules['torch'] = None\n"
        "from trio_env import Game, belief, win_probability\n"
        "view = Game(seed=0).view()\n"
        "belief(view, reading=True), win_probability(view)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
