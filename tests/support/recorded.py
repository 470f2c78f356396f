"""Games, agents and look-alike deals for the tests of rendering, records and the page."""

import itertools
import random
import threading
from pathlib import Path

import numpy as np

from trio_env import Deal, Game, Settings, make_agent
from trio_env.records import GameRecord

SAMPLE = Path(__file__).parents[1] / "samples" / "records-v1.jsonl"
COUNTING, BROKEN, SLOW = (f"{__name__}:{name}" for name in ("Counting", "Broken", "Slow"))


def played(table="simple-3", seed=0, agent="memory", max_turns=10_000):
    game, bot = Game(Settings.from_name(table, max_turns), seed=seed), make_agent(agent, seed)
    while not game.over:
        game.step(bot.act(game.view()))
    return GameRecord.from_game(game)


def with_three_ones(*moves):
    """Seat 0 moves first, and holds all three 1s."""
    cards = [number for number in range(1, 13) for _ in range(3)]
    hands = tuple(tuple(cards[start : start + 9]) for start in (0, 9, 18))
    return GameRecord(Settings(), Deal(hands, tuple(cards[27:])), moves)


def positions(record):
    """The same Game object before each move, and after the last."""
    game = record.replay(0)
    yield game
    for action in record.moves:
        game.step(action)
        yield game


def look_alike(record, seat):
    """The record's moves on another deal that `seat` cannot tell from it, if one is found."""
    settings, rng, twin = record.settings, random.Random(0), record
    size, wanted = settings.hand_size, record.replay().view(seat)
    starts = range(0, settings.num_players * size, size)
    for _ in range(400):
        cards = [card for hand in (*twin.deal.hands, twin.deal.middle) for card in hand]
        a, b = rng.sample(range(len(cards)), 2)
        cards[a], cards[b] = cards[b], cards[a]
        hands = tuple(tuple(cards[start : start + size]) for start in starts)
        deal = Deal(hands, tuple(cards[starts.stop :]), record.deal.first_player)
        try:
            other = GameRecord(settings, deal, record.moves, record.agents)
        except ValueError:
            continue
        if other.deal != record.deal and other.replay().view(seat) == wanted:
            twin = other
    return twin


def twins(record, seat, move):
    """Two records of one length that `seat` cannot tell apart after `move` moves.

    They differ in unseen cards, in a secret offer if one is pending, and in the moves to come.
    Only the first is finished.
    """
    settings, start = record.settings, list(record.moves[:move])
    deal = look_alike(GameRecord(settings, record.deal, start), seat).deal
    seen = record.replay(move).view(seat)
    for last in range(35) if move else ():
        game = GameRecord(settings, deal, start[:-1]).replay()
        if last != record.moves[move - 1] and last in game.legal_actions:
            game.step(last)
            start[-1] = last if game.view(seat) == seen else start[-1]
    own_move = [record.moves[move]] if seen.player == seat else []
    for seed in itertools.count():
        game, rng = GameRecord(settings, deal, start + own_move).replay(), random.Random(seed)
        while not game.over and len(game.moves) < len(record.moves):
            game.step(rng.choice(game.legal_actions))
        if not game.over:
            return record, GameRecord.from_game(game, record.agents)


class Slow:
    """It answers only once a test sets `go`."""

    asked, go = threading.Event(), threading.Event()

    @classmethod
    def hold(cls):
        cls.asked, cls.go = threading.Event(), threading.Event()

    def act(self, view):
        self.asked.set()
        self.go.wait(120)
        return view.legal_actions[-1]


class Script:
    """Plays a record's moves for whichever seat asks."""

    record = None

    def act(self, view):
        own = [action for seen, action in self.record.decisions() if seen.seat == view.seat]
        return own[view.moves_made]


class Counting:
    """An agent with a memory: it fails unless it gets each of its seat's views once, in order."""

    def __init__(self):
        self.calls = 0

    def probabilities(self, view):
        assert view.moves_made == self.calls
        self.calls += 1
        weights = view.action_mask * np.arange(1, 36)
        return weights / weights.sum()

    def act(self, view):
        return int(self.probabilities(view).argmax())


class Broken:
    def act(self, view):
        return 99
