"""`events-v1` against the plain model, on every road by which a history reaches it."""

import random

import numpy as np
import pytest

from tests.knowledge.test_leaks import twin_games
from tests.support.model import Model, sizes_of
from tests.support.playing import (
    TABLE_NAMES,
    make_game,
    peeking_game,
    peeking_move,
    random_actions,
    random_deal,
    random_tables,
    single_seat,
)
from trio_env import INPUTS, BatchEnv, Deal, Game, Settings, make_agent, trio_v0
from trio_env._native import kernel
from trio_env._native.rotation import write_rotated
from trio_env.engine.state import EVENT
from trio_env.games.many import Games

EVENTS = INPUTS["events-v1"]
KINDS = {"match": 2, "miss": 3, "trio": 4}
KEPT = 246


def expected_tokens(model, seat, hands):
    """`hands` has the seat's hand as it was before each event."""
    tokens, swaps = [], {event: cards for event, *cards in model.swaps[seat]}
    for index, event in enumerate(model.history):
        if len(event) == 1:
            teams = sum(1 << (team - seat) % model.sides for team in event[0])
            tokens.append([5, teams, *swaps.get(index, (0, 0))])
            continue
        player, number, result, holder, end, place = event
        if holder is None:
            action = 12 + place
        else:
            action = 2 * ((holder - seat) % model.players) + (end == "high")
        tokens.append([KINDS[result], (player - seat) % model.players, action, number])
    start = max(len(tokens) - KEPT, 0)
    hand = list(hands[start])
    # A trio that ends in a kept event may have begun in a lost one.
    for index in range(start, min(start + 2, len(tokens))):
        for _, _, action, number in tokens[index - 2 : start] if tokens[index][0] == 4 else ():
            if action < 2:
                hand.remove(number)
    hand = [0] * (len(hands[0]) - len(hand)) + hand
    tokens = [[1, 0, 0, number] for number in hand] + tokens[start:]
    return tokens + [[0, 0, 0, 0]] * (256 - len(tokens))


def check_a_game(table, deal, choose, every=1):
    """Every seat, on turn and off, both from a view and from a batch's log. Return the model."""
    model, game = Model(table, **deal), make_game(table, deal)
    games = Games(1, [game.settings])
    games.set_up(0, Deal(**deal))
    seats = np.arange(model.players)
    hands = [[model.whole_hand(seat)] for seat in seats]
    hand_size, _, top = sizes_of(table)
    mode = ["simple", "spicy", "nana"].index(model.mode)
    trios = int(table.partition("-win")[2] or (2 if model.mode == "spicy" else 3))
    while True:
        if len(model.history) % every == 0 or model.ending:
            rows, _ = games.observe(EVENTS, seats * 0, seats)
            for seat, row in enumerate(rows):
                assert row.tobytes() == EVENTS.encode(game.view(seat)).tobytes()
                parts = EVENTS.split(row)
                assert parts["tokens"].tolist() == expected_tokens(model, seat, hands[seat])
                about = [model.players, mode, model.teams, top, hand_size, trios]
                assert parts["table"].tolist() == about
        if model.ending or (action := choose(model)) is None:
            return model
        model.step(action)
        game.step(action)
        games.play(games.all, np.array([action]))
        for seat, earlier in enumerate(hands):
            earlier[len(model.history) :] = [model.whole_hand(seat)]


@pytest.mark.parametrize("table", [*TABLE_NAMES, *random_tables(12, seed=22)])
def test_the_tokens_are_the_dealt_hand_and_the_history(table):
    deal, moves = peeking_game(table, 0, max_turns=25)
    moves = iter(moves)
    check_a_game(table, deal, lambda _: next(moves, None), every=3)


@pytest.mark.parametrize("table", ["simple-3", "spicy-4-teams"])
def test_a_long_game_loses_its_oldest_events(table):
    """Its trios and swaps come early, and pass out of the row one event at a time."""
    rng = random.Random(3)

    def choose(model):
        if len(model.history) > KEPT + 40:
            return None
        if model.phase == "swap" or sum(map(len, model.trios)) < 2:
            shows = {} if model.phase == "swap" else model.reveals()
            ours = [action for action, number in shows.items() if number == (model.target or 0)]
            return ours[0] if ours else peeking_move(model, rng)
        shows = model.reveals()
        return rng.choice([action for action in shows if shows[action] != model.target])

    model = check_a_game(table, random_deal(table, rng), choose)
    assert len(model.history) > KEPT + 40
    assert sum(event[2:3] == ("trio",) for event in model.history[:40]) == 2


@pytest.mark.parametrize("table", ["simple-3", "nana-2", "spicy-4-teams", *random_tables(4, 5)])
def test_nothing_tells_twin_games_apart(table):
    compared = 0
    for seat in range(2):
        for deal, twin_deal, pairs in twin_games(table, seat):
            real, twin = make_game(table, deal), make_game(table, twin_deal)
            for move, twin_move in pairs:
                real.step(move)
                twin.step(twin_move)
                rows = [EVENTS.encode(game.view(seat)).tobytes() for game in (real, twin)]
                assert rows[0] == rows[1]
                compared += 1
    assert compared


def test_every_front_gives_the_tokens_of_its_view():
    rng = np.random.default_rng(0)
    batch = BatchEnv(5, 4, teams=True, observation="events-v1", threads=2)
    step = batch.reset(seed=0)
    for _ in range(300):
        step = batch.step(random_actions(step.action_mask, rng))
    assert step.observation.tolist() == [EVENTS.encode(view).tolist() for view in batch.views()]

    aec = trio_v0.env(observation="events-v1")
    aec.reset(seed=0)
    aec.step(0)
    seen = aec.observe("player_1")
    assert aec.observation_space("player_1").contains(seen)
    assert (seen["observation"] == EVENTS.encode(aec.view("player_1"))).all()

    env = single_seat(observation="events-v1", opponents="memory")
    env.reset(seed=0)
    assert (env.step(0)[0]["observation"] == EVENTS.encode(env.view())).all()


def test_a_sampled_game_keeps_the_viewers_tokens():
    game, bot = Game(Settings(4, teams=True), seed=1), make_agent("memory", 0)
    for _ in range(16):
        game.step(bot.act(game.view()))
    step = BatchEnv(3, 4, teams=True, observation="events-v1").reset(0, view=game.view())
    assert (step.observation == EVENTS.encode(game.view())).all()


def test_rows_of_another_size_are_not_split():
    assert EVENTS.split(np.zeros((2, 3, EVENTS.size)))["tokens"].shape == (2, 3, 256, 4)
    with pytest.raises(ValueError, match=r"rows of 1030 values, not shape \(2, 1024\)"):
        EVENTS.split(np.zeros((2, 1024)))


def test_compiled_rotation_is_the_plain_one():
    compiled = kernel(lambda *given: write_rotated(given[0], given[1], *given[2:]))
    records = np.random.default_rng(0).integers(-1, 22, 4 * 20, np.int8).view(EVENT)
    for count in (0, 3, 8, 19):
        plain, fast = np.full((2, 80), -1, np.float32)
        write_rotated(plain, records, count, 0x00040204, 0x000A0506)
        compiled(fast, records, count, 0x00040204, 0x000A0506)
        assert plain.tolist() == fast.tolist()
        assert (plain[4 * count :] == -1).all()
