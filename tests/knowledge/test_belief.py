"""Belief against brute force, against its own samples, and against what was really there."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

from tests.support.model import Model
from tests.support.playing import (
    OTHER_TABLES,
    SOME_TABLES,
    TABLE_NAMES,
    chosen_deal,
    make_game,
    play,
    positions,
    same_observation,
)
from trio_env import Game, belief, make_agent, observe, sample_deals

WITHOUT_TEAMS = [table for table in TABLE_NAMES if "-teams" not in table]


def hidden_places(game, notes, seat):
    """(holder, place, number) for each card that `seat` has not seen; None is the middle."""
    hidden = [(None, p, n) for p, n in enumerate(game.middle) if n and p not in notes.middle]
    for holder, (hand, seen) in enumerate(zip(game.hands, notes.hands, strict=True)):
        if holder != seat:
            hidden += [(holder, p, n) for p, n in enumerate(hand) if not seen[p]]
    return hidden


def row_of(beliefs, holder, place):
    return beliefs.middle[place] if holder is None else beliefs.hands[holder, place]


def chances_in(deals, like):
    """The share of `deals`, given as (hands, middle, weight), with each number at each place."""
    hands, middle = np.zeros_like(like.hands), np.zeros_like(like.middle)
    total = sum(weight for _, _, weight in deals)
    for dealt_hands, dealt_middle, weight in deals:
        for cards, chances in [*zip(dealt_hands, hands, strict=True), (dealt_middle, middle)]:
            for place, card in enumerate(cards):
                if card:
                    chances[place, card - 1] += weight / total
    return hands, middle


def deals_that_fit(table, game, hidden):
    """Deal the hidden cards in every order, replay the game, and keep what shows the same."""
    deal, orders = game.deal, Counter()
    for order in set(itertools.permutations(number for _, _, number in hidden)):
        hands, middle = [list(hand) for hand in deal.hands], list(deal.middle)
        for (holder, place, real), card in zip(hidden, order, strict=True):
            if holder is None:
                middle[place] = card
            else:
                hands[holder].remove(real)
                hands[holder].append(card)
        orders[tuple(tuple(sorted(hand)) for hand in hands), tuple(middle)] += 1
    history, fitting = game.view().history, []
    for hands, middle in orders:
        model = Model(table, hands, middle, deal.first_player)
        for move, event in zip(game.moves, history, strict=True):
            model.step(move)
            if model.history[-1] != event:
                break
        else:
            # Each order in which a hand could have been dealt is a deal of its own.
            ways = math.prod(
                math.factorial(len(hand)) // math.prod(map(math.factorial, Counter(hand).values()))
                for hand in hands
            )
            fitting.append(([*map(model.whole_hand, range(model.players))], model.middle, ways))
    return fitting


@pytest.mark.parametrize(
    "table", [*WITHOUT_TEAMS, "simple-3-top6-hand4-win2", "spicy-2-top5-hand3"]
)
def test_exact_belief_equals_brute_force(table):
    cases = 0
    for seed in range(40):
        for game, model, notes in positions(table, seed, peeking=False):
            if len(hidden := hidden_places(game, notes, model.player)) <= 6:
                deals = deals_that_fit(table, game, hidden)
                exact = belief(game.view())
                for found, expected in zip(exact, chances_in(deals, exact), strict=False):
                    np.testing.assert_allclose(found, expected, atol=1e-9)
                cases += len(deals) > 2
                break
        if cases == 2:
            return
    pytest.fail("too few games came down to six hidden cards")


def test_belief_at_the_start_follows_from_counting():
    view = make_game("simple-3", chosen_deal("simple-3", [1, 2, 2, 3, 3, 3, 8, 9, 10])).view(0)
    exact = belief(view)
    unseen = [2, 1, 0, 3, 3, 3, 3, 2, 2, 2, 3, 3]
    np.testing.assert_allclose(exact.middle, [np.divide(unseen, 27)] * 9, atol=1e-12)
    holds_no_1 = math.comb(25, 9) / math.comb(27, 9)
    assert exact.hands[1, 0, 0] == pytest.approx(1 - holds_no_1)
    np.testing.assert_allclose(exact.reveals[[2, 5]], exact.hands[[1, 2], [0, 8]])


def test_belief_after_an_unseen_swap_equals_a_simulation():
    """Deal at random, keep the deals that show the same two cards, and swap two random cards."""
    deal = chosen_deal("simple-4-teams", [3, 3, 3, 4, 4, 4, 12, 12, 12], [1, 11])
    game = play(make_game("simple-4-teams", deal), *["decline"] * 4, "low 1", "high 1")
    play(game, "high 0", "low 0", "high 0", "high 0", "high 0", "offer 2", "offer 2")
    assert game.view(0).history[-1].teams == (1,)
    rng = np.random.default_rng(0)
    cards = np.repeat([1, 2, 5, 6, 7, 8, 9, 10, 11], 3)
    hands = rng.permuted(np.tile(cards, (60_000, 1)), axis=1).reshape(-1, 3, 9)  # seats 1, 2, 3
    hands = hands[(hands[:, 0].min(axis=1) == 1) & (hands[:, 0].max(axis=1) == 11)]
    hands[:, [0, 2], 0] = hands[:, [2, 0], 0]
    simulated = (np.sort(hands)[..., None] == np.arange(1, 13)).mean(axis=0)
    np.testing.assert_allclose(belief(game.view(0)).hands[1:], simulated, atol=0.012)


@pytest.mark.parametrize("table", SOME_TABLES)
def test_samples_match_the_marginals(table):
    *_, (game, _, _) = itertools.islice(positions(table, 0, peeking=False), 30)
    view = game.view()
    exact = belief(view)
    samples = [(*deal, 1) for deal in sample_deals(view, 1500, seed=0)]
    for found, expected in zip(chances_in(samples, exact), exact, strict=False):
        spread = np.sqrt(np.abs(expected * (1 - expected)) / len(samples))
        assert np.all(np.abs(found - expected) <= 4.5 * spread + 2 / len(samples))
        assert not found[expected == 0].any()


def test_samples_equal_the_truth_only_as_often_as_they_should():
    for seed in itertools.count():
        for game, model, notes in positions("simple-3", seed, peeking=False):
            if len(hidden := hidden_places(game, notes, model.player)) <= 5:
                break
        deals = deals_that_fit("simple-3", game, hidden) if len(hidden) <= 5 else []
        if len(deals) > 4:
            break
    truth = (game.hands, game.middle)
    (ways,) = (ways for hands, middle, ways in deals if (tuple(hands), tuple(middle)) == truth)
    expected = ways / sum(ways for _, _, ways in deals)
    samples = sample_deals(game.view(), 2000, seed=0)
    assert set(samples) <= {(tuple(hands), tuple(middle)) for hands, middle, _ in deals}
    assert abs(samples.count(truth) / 2000 - expected) < 4 * math.sqrt(expected / 2000)


def test_samples_follow_their_seed():
    view = Game(seed=0).view()
    assert sample_deals(view, 3, seed=1) == sample_deals(view, 3, seed=1)
    assert len({*sample_deals(view, 3, seed=1), *sample_deals(view, 3, seed=2)}) == 6
    assert sample_deals(view) != sample_deals(view)


@pytest.mark.parametrize("table", ["simple-3", "spicy-4", "simple-4-teams", "spicy-6-teams"])
def test_probabilities_are_calibrated_on_played_games(table):
    predicted, happened = {True: [], False: []}, []
    for seed in range(60):
        for step, (game, model, notes) in enumerate(positions(table, seed, False, max_turns=40)):
            if step % 22 == 21:
                view = game.view(seed % model.players)
                hidden = hidden_places(game, notes, view.seat)
                happened += [np.arange(1, 13) == number for _, _, number in hidden]
                for exact, rows in predicted.items():
                    beliefs = belief(view, exact)
                    rows += [row_of(beliefs, holder, place) for holder, place, _ in hidden]
    happened = np.ravel(happened)
    for rows in predicted.values():
        chances = np.ravel(rows)
        bins = np.digitize(chances, [0.02, 0.1, 0.2, 0.35, 0.5, 0.75])
        for members in (bins == index for index in range(7)):
            spread = np.sqrt(np.sum(chances[members] * (1 - chances[members])))
            # Places of one game are not independent, hence the wide margin.
            assert abs(happened[members].sum() - chances[members].sum()) < 5 * spread + 2


@pytest.mark.parametrize("table", TABLE_NAMES + OTHER_TABLES)
def test_the_truth_is_never_ruled_out(table):
    """These players look through the cards and swap as they like, which no model assumes."""
    for seed in range(6 if "-teams" in table else 1):
        for step, (game, model, _) in enumerate(positions(table, seed, max_turns=60)):
            view = game.view(step % model.players)
            for exact in (False, True) if step % 10 == 9 else (False,):
                beliefs = belief(view, exact)
                for holder, cards in [*enumerate(game.hands), (None, game.middle)]:
                    rows = beliefs.middle if holder is None else beliefs.hands[holder]
                    assert all(rows[place, n - 1] > 0 for place, n in enumerate(cards) if n)
                    assert abs(rows.sum() - sum(map(bool, cards))) < 1e-6


@pytest.mark.parametrize("table", ["simple-3", "simple-4", "simple-6", "nana-2", "simple-4-teams"])
def test_the_approximation_is_close_to_exact(table):
    distances = []
    for seed in range(6):
        for step, (game, model, notes) in enumerate(positions(table, seed, False, max_turns=25)):
            if step % 12 == seed:
                exact, fast = belief(game.view()), belief(game.view(), exact=False)
                distances += [
                    np.abs(row_of(exact, holder, place) - row_of(fast, holder, place)).sum() / 2
                    for holder, place, _ in hidden_places(game, notes, model.player)
                ]
    assert 0 < np.mean(distances) < 0.02


@pytest.mark.parametrize("table", [*SOME_TABLES, "nana-4-teams-top6-hand3-win3"])
def test_a_sampled_game_looks_the_same_and_plays_to_its_end(table):
    rng, bot, differed = random.Random(0), make_agent("bayes", seed=0), 0
    for step, (game, model, _) in enumerate(positions(table, 6, max_turns=100)):
        if step > 45 or (step % 5 and model.phase != "swap"):
            continue
        view = game.view(rng.randrange(model.players))
        sampled = Game.sample(view, seed=step)
        assert sampled.view(view.seat) == view
        assert same_observation(observe(sampled.view(view.seat)), observe(view))
        assert Counter(sum(sampled.hands, sampled.middle)) == Counter(sum(game.hands, game.middle))
        differed += sampled.hands != game.hands
        while not sampled.over:
            sampled.step(bot.act(sampled.view()))
        assert game.view(view.seat) == view
        for seat in range(model.players):
            chances = belief(sampled.view(seat), exact=False).hands
            for holder, hand in enumerate(sampled.hands):
                assert all(chances[holder, place, n - 1] > 0 for place, n in enumerate(hand))
    assert differed > 3


def test_a_sampled_game_does_not_know_the_others_swap_choices():
    start = make_game("simple-4-teams", chosen_deal("simple-4-teams"))
    view, swaps = play(start, "offer 1", "decline").view(2), set()
    for seed in range(40):
        sampled = play(Game.sample(view, seed), f"offer {view.hand[0]}", "decline")
        swaps.add(tuple(swap.received for swap in sampled.view(2).swaps))
    assert () in swaps
    assert len(swaps) > 4
