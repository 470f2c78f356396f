"""Deals, ways of playing and shorthands that the core's tests share."""

import random
from collections import Counter

import gymnasium
import numpy as np

from tests.support.model import DECLINE, SIZES, Model, sizes_of
from tests.support.notes import Notes
from trio_env import Deal, Game, Settings, trio_v0

TABLE_NAMES = list(SIZES)
# One table of each kind, for checks that cost too much to run on all 16.
SOME_TABLES = ["simple-3", "spicy-5", "nana-2", "simple-4-teams", "spicy-6-teams"]
LEVELS = ("table", "recall", "belief", "odds")
BOTS = ("random", "forgetful", "memory", "bayes")


def random_tables(count, seed):
    """The names of tables of other sizes, which take turns in mode and in having teams."""
    rng, names = random.Random(seed), []
    while len(names) < count:
        mode, teams = ("simple", "spicy", "nana")[len(names) % 3], len(names) % 4 == 3
        players = rng.choice([4, 6] if teams else range(2, 7))
        top, hand = rng.randint(1, 12), rng.randint(1, 10)
        name = f"{mode}-{players}{'-teams' * teams}-top{top}-hand{hand}"
        name += f"-win{rng.randint(1, min(top, 5))}" * (mode != "spicy")
        if 0 <= 3 * top - players * hand <= 10 and not Settings.from_name(name).is_standard:
            names.append(name)
    return names


OTHER_TABLES = random_tables(12, seed=0)


def arguments_for(table):
    if table not in SIZES:
        return {"table": table}
    mode, players, *teams = table.split("-")
    return {"num_players": int(players), "mode": mode, "teams": bool(teams)}


def make_env(table="simple-3", deal=None, seed=0, **arguments):
    env = trio_v0.env(**arguments_for(table), **arguments)
    env.reset(seed=seed, options=deal)
    return env


def single_seat(table="simple-3", **arguments):
    return gymnasium.make("trio_env:Trio-v0", **arguments_for(table), **arguments).unwrapped


def make_game(table, deal, max_turns=10_000):
    return Game(Settings.from_name(table, max_turns), deal=Deal(**deal))


def chosen_deal(table, *hands, middle=(), first_player=0):
    """Complete the given `hands` and `middle` by dealing the other cards round, lowest first."""
    hand_size, middle_size, top = sizes_of(table)
    players = int(table.split("-")[1])
    hands = [list(hand) for hand in hands] + [[] for _ in range(players - len(hands))]
    middle = list(middle)
    rest = Counter(3 * list(range(1, top + 1)))
    rest.subtract(card for cards in (*hands, middle) for card in cards)
    rest = sorted(rest.elements())
    while rest:
        for cards, size in [*((hand, hand_size) for hand in hands), (middle, middle_size)]:
            if len(cards) < size:
                cards.append(rest.pop(0))
    return {"hands": hands, "middle": middle, "first_player": first_player}


def random_deal(table, rng):
    hand_size, _, top = sizes_of(table)
    players = int(table.split("-")[1])
    cards = rng.sample(3 * list(range(1, top + 1)), 3 * top)
    hands = [cards[seat * hand_size : (seat + 1) * hand_size] for seat in range(players)]
    middle = cards[players * hand_size :]
    return {"hands": hands, "middle": middle, "first_player": rng.randrange(players)}


class Repeater:
    """Shows the lowest and then the highest card of its own hand, for ever."""

    def act(self, view):
        return 34 if view.phase == "swap" else len(view.face_up) % 2


def peeking_move(model, rng):
    """Any legal move, but mostly one that looks through the cards, so that games end soon."""
    if model.phase == "reveal" and rng.random() < 0.85:
        shows = model.reveals()
        wanted = model.target or rng.choice([min(shows.values()), *shows.values()])
        if matching := [action for action, number in shows.items() if number == wanted]:
            return rng.choice(matching)
    return rng.choice(model.legal_actions())


def telling_nothing_move(model, notes, rng):
    """A move that hints at no hidden card: it rests on public notes, and offers a random card."""
    if model.phase == "swap":
        return 21 + rng.choice(model.hands[model.player]) if rng.random() < 0.85 else DECLINE
    known = notes.known_reveals(model.player)
    wanted = [model.target] if model.target else notes.trios_within_reach()
    matching = [action for action, number in known.items() if number in wanted]
    unseen = [action for action in model.legal_actions() if action not in known]
    return rng.choice(matching or (rng.random() < 0.7 and unseen) or model.legal_actions())


def peeking_game(table, seed, max_turns=150):
    """A deal, and the moves of a whole game on it."""
    rng = random.Random(f"{table} {seed}")
    deal = random_deal(table, rng)
    model, moves = Model(table, **deal, max_turns=max_turns), []
    while not model.ending:
        moves.append(peeking_move(model, rng))
        model.step(moves[-1])
    return deal, moves


def positions(table, seed, peeking=True, max_turns=150):
    """Yield the game, its model and the public notes at the start and after every move."""
    rng = random.Random(f"{table} {seed}")
    deal = random_deal(table, rng)
    game, model = make_game(table, deal, max_turns), Model(table, **deal, max_turns=max_turns)
    notes = Notes(model.players, sizes_of(table)[0])
    yield game, model, notes
    while not model.ending:
        action = peeking_move(model, rng) if peeking else telling_nothing_move(model, notes, rng)
        noted = len(model.history)
        game.step(action)
        model.step(action)
        for event in model.history[noted:]:
            notes.note(event)
        yield game, model, notes


def play(game, *moves):
    """Play moves such as "low 2" (seat 2's lowest card), "middle 0", "offer 5" and "decline"."""
    for move in moves:
        game.step(action_of(game, move))
    return game


def action_of(game, move):
    word, *argument = move.split()
    if word == "decline":
        return DECLINE
    value = int(argument[0])
    if word in ("low", "high"):
        return 2 * ((value - game.player) % game.settings.num_players) + (word == "high")
    return {"middle": 12, "offer": 21}[word] + value


def pass_to(game, seat):
    """Decline swaps and lose turns, by showing both ends of one hand, until it is `seat`'s turn."""
    while game.view().phase == "swap" or game.player != seat:
        if game.view().phase == "swap":
            play(game, "decline")
        else:
            mixed = max(s for s, hand in enumerate(game.hands) if len(set(hand)) > 1)
            play(game, f"low {mixed}", f"high {mixed}")
    return game


def random_actions(masks, rng):
    return np.argmax(masks * (1 + rng.random(masks.shape)), axis=-1)


def same_observation(first, second):
    return all(np.array_equal(first[key], second[key]) for key in ("observation", "action_mask"))
