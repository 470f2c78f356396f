"""What each scripted bot promises."""

import random

import numpy as np
import pytest

from tests.support.model import SIZES
from tests.support.notes import Notes
from tests.support.playing import (
    BOTS,
    OTHER_TABLES,
    SOME_TABLES,
    TABLE_NAMES,
    action_of,
    chosen_deal,
    make_game,
    pass_to,
    play,
    positions,
)
from trio_env import TABLES, Game, Settings, make_agent
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.games.seated import SeatedGames

SKILLED = ("memory", "bayes")


def finish_turn(game, bot):
    """Let `bot` play the turn under way, and return the number of the trio it took, or None."""
    turn = game.view().turn
    while game.view().turn == turn:
        game.step(bot.act(game.view()))
    last = game.view().last_events(1)[0]
    return last.number if last.result == "trio" else None


def choices(name, game, tries=25):
    return {make_agent(name, seed=seed).act(game.view()) for seed in range(tries)}


def play_out(settings, lineup, games):
    """Play seeded games in one batch, with `lineup[seat]` in each seat."""
    seated = SeatedGames(games, [settings], [make_agent(spec, seed=0) for spec in lineup])
    keys = fold_in(root_key(0, Purpose.PLAY), seated.all)
    seated.deal(seated.all, keys)
    seated.agent_of[:, : len(lineup)], seated.agent_keys[:] = (
        range(len(lineup)),
        fold_in(keys, 100),
    )
    seated.advance()
    return seated.payoffs(seated.all)


@pytest.mark.parametrize("table", TABLE_NAMES + OTHER_TABLES)
def test_every_bot_moves_legally(table):
    bots = [make_agent(name, seed=0) for name in BOTS]
    for game, model, _ in positions(table, 5, max_turns=40):
        if not game.over:
            assert {bot.act(game.view()) for bot in bots} <= set(model.legal_actions())


@pytest.mark.parametrize("table", TABLE_NAMES)
@pytest.mark.parametrize(("name", "turns"), [("forgetful", 1500), ("memory", 250), ("bayes", 250)])
def test_bots_do_not_stall(table, name, turns):
    settings = Settings.from_name(table, max_turns=turns)
    assert play_out(settings, [name] * settings.num_players, 40).any(axis=1).all()


@pytest.mark.parametrize("table", SOME_TABLES)
@pytest.mark.parametrize("name", SKILLED)
def test_bots_end_a_game_among_players_who_repeat_themselves(table, name):
    for seed in range(3):
        game, bot = Game(Settings.from_name(table, 500), seed=seed), make_agent(name, seed=seed)
        while not game.over:
            view = game.view()
            game.step(bot.act(view) if view.seat == 0 else view.legal_actions[-1])
        assert game.view().ending != "truncated"


@pytest.mark.parametrize("name", BOTS)
def test_a_seed_fixes_a_bots_moves(name):
    def moves(seed):
        game, bot = Game(Settings(max_turns=15), seed=1), make_agent(name, seed=seed)
        while not game.over:
            game.step(bot.act(game.view()))
        return game.moves

    assert moves(0) == moves(0)
    assert len({moves(seed) for seed in range(5)}) > 1


@pytest.mark.parametrize("name", BOTS)
def test_a_bot_refuses_a_view_that_is_not_on_move(name):
    game = Game(seed=0)
    with pytest.raises(ValueError, match="not on move"):
        make_agent(name).act(game.view((game.player + 1) % 3))


def test_random_picks_every_legal_action_equally_often():
    chisquare = pytest.importorskip("scipy.stats").chisquare
    view, bot = Game(seed=0).view(), make_agent("random", seed=0)
    counts = np.bincount([bot.act(view) for _ in range(1500)])
    assert np.flatnonzero(counts).tolist() == view.legal_actions
    assert chisquare(counts[view.legal_actions]).pvalue > 0.001


@pytest.mark.parametrize("table", TABLE_NAMES)
def test_memory_always_takes_a_trio_that_it_can_reach(table):
    """Many moves are random, so chances pile up. `memory` is asked at the start of each turn."""
    settings, rng, chances = TABLES[table], random.Random(0), 0
    bot = make_agent("memory", seed=0)
    for seed in range(2):
        game, notes = Game(settings, seed=seed), Notes(settings.num_players, SIZES[table][0])
        while not game.over and (view := game.view()).turn < 90:
            opening = view.phase == "reveal" and not view.face_up
            if opening and notes.trios_within_reach(view.seat, view.hand):
                chances += 1
                assert finish_turn(game.clone(), bot)
            if (opening and rng.random() < 0.3) or (view.face_up and rng.random() < 0.9):
                game.step(bot.act(view))
            else:
                game.step(rng.choice(view.legal_actions))
            for event in game.view().last_events(len(game.view()._events) - len(view._events)):
                notes.note(event)
    assert chances >= 2


@pytest.mark.parametrize("name", SKILLED)
class TestSkilledBots:
    def test_takes_a_pair_stacked_at_one_end(self, name):
        deal = chosen_deal("simple-3", [], [1, 1], middle=[1, 9])
        game = play(make_game("simple-3", deal), "low 1", "low 1", "middle 1")
        play(game, "middle 1", "middle 0")
        assert {finish_turn(game.clone(), make_agent(name, seed)) for seed in range(10)} == {1}

    def test_takes_a_pair_seen_from_both_ends(self, name):
        deal = chosen_deal("simple-6", [], [1, 1, 1, 5, 5], middle=[9, 5])
        game = play(make_game("simple-6", deal), "low 1", "low 1", "low 1")
        play(game, "middle 1", "middle 0", "middle 0", "low 1", "middle 0", "high 1")
        assert {finish_turn(game.clone(), make_agent(name, seed)) for seed in range(10)} == {5}

    def test_prefers_the_sevens(self, name):
        deal = chosen_deal("simple-3", [1, 1, 1, 2, 3, 4, 7, 7, 7])
        game = make_game("simple-3", deal)
        assert {finish_turn(game.clone(), make_agent(name, seed)) for seed in range(10)} == {7}

    def test_prefers_the_trio_that_connects(self, name):
        deal = chosen_deal("spicy-3", [2, 2, 2, 3, 3, 3, 10, 10, 10])
        game = make_game("spicy-3", deal)
        play(game, "high 0", "high 0", "high 0")
        pass_to(game, 0)
        assert {finish_turn(game.clone(), make_agent(name, seed)) for seed in range(10)} == {3}

    def test_shows_its_own_cards_last(self, name):
        deal = chosen_deal("simple-3", [1, 1, 3, 4, 5, 6, 8, 9, 10], middle=[1, 12])
        game = pass_to(play(make_game("simple-3", deal), "middle 1", "middle 0"), 0)
        assert choices(name, game) == {action_of(game, "middle 0")}

    def test_does_not_open_with_its_own_lone_card(self, name):
        game = make_game("simple-3", chosen_deal("simple-3", [1, 2, 3, 4, 5, 6, 8, 9, 12]))
        assert not choices(name, game) & {0, 1}

    def test_swaps_to_bring_its_buried_sevens_within_reach(self, name):
        game = make_game("simple-6-teams", chosen_deal("simple-6-teams", [4, 7, 7, 7, 9, 10]))
        assert choices(name, game) == {action_of(game, "offer 4")}


def test_memory_explores_cards_that_it_has_not_seen():
    deal = chosen_deal("simple-3", [3, 3, 4, 4, 5, 5, 6, 6, 8], middle=[9, 10])
    game = play(make_game("simple-3", deal), "middle 0", "middle 1", "low 1", "high 1")
    pass_to(game, 0)
    seen = Notes(3, 9, game.view().history).known_reveals(0, game.hands[0])
    assert not choices("memory", game) & set(seen)


class TestForgetful:
    def share_of_trios_taken(self, spec, turns_later):
        """Three 9s are shown in the middle, and then nothing new."""
        deal = chosen_deal("simple-3", middle=[9, 9, 4, 9])
        game = play(make_game("simple-3", deal), "middle 0", "middle 1", "middle 2")
        play(game, "middle 3", "middle 2", *["middle 4", "middle 2"] * turns_later)
        assert game.middle[4] != 4
        taken = [finish_turn(game.clone(), make_agent(spec, seed)) == 9 for seed in range(100)]
        return np.mean(taken)

    def test_memories_fade_with_time(self):
        soon, late = (self.share_of_trios_taken("forgetful", turns) for turns in (0, 15))
        assert 1 > soon > late + 0.2

    def test_the_rate_is_adjustable(self):
        never, slow, fast = (self.share_of_trios_taken(f"forgetful@{r}", 2) for r in (0, 0.05, 0.5))
        assert 1 == never > slow > fast + 0.2

    @pytest.mark.parametrize("spec", ["forgetful@1.5", "forgetful@-0.1", "forgetful@fast"])
    def test_a_bad_rate_is_refused(self, spec):
        with pytest.raises(ValueError, match=r"(?i)rate"):
            make_agent(spec)


@pytest.mark.parametrize(
    ("stronger", "weaker"), [("forgetful", "random"), ("memory", "forgetful"), ("bayes", "memory")]
)
def test_each_bot_beats_two_of_the_one_below(stronger, weaker):
    wins = play_out(Settings(), [stronger, weaker, weaker], 400)[:, 0] > 0
    assert wins.mean() - 3 * wins.std() / np.sqrt(len(wins)) > 1 / 3


def test_an_unknown_agent_is_named_with_the_choices():
    with pytest.raises(ValueError, match=r"'bays'.*random, forgetful, memory, bayes"):
        make_agent("bays")
