from collections import Counter

import numpy as np
import pytest

from trio_env import TABLES, Deal, Game, make_agent
from trio_env.arena.diagnosis.mistakes import MISTAKES, find_mistakes, same_moves

HANDS = [[1, 1, 1, 2, 2, 2, 3, 3, 3], [4, 4, 4, 5, 5, 5, 6, 6, 6], [7, 7, 8, 8, 8, 9, 9, 9, 10]]
MIDDLE = [7, 10, 10, 11, 11, 11, 12, 12, 12]


def after(*moves):
    game = Game(deal=Deal(HANDS, MIDDLE, first_player=0))
    for action in moves:
        game.step(action)
    return game.view()


def kind_of(view, action):
    return next((name for name, mask in find_mistakes(view).items() if mask[action]), None)


def test_unseen_places_are_one_move_and_so_are_seen_places_of_one_number():
    assert same_moves(after()).tolist() == [*range(12), *[12] * 9, *range(21, 35)]
    seen = after(13, 14, 12)  # 10, 10 and 7
    assert same_moves(seen)[12:21].tolist() == [12, 13, 13, *[15] * 6]
    assert same_moves(after(12))[12:15].tolist() == [12, 13, 13]


def test_each_mistake_is_found_and_only_once():
    assert [kind_of(after(), action) for action in (0, 1, 2, 12)] == [
        *[None] * 2,
        *["left_sure_trio"] * 2,
    ]
    assert [kind_of(after(12), action) for action in (0, 2, 13)] == ["known_miss", None, None]
    two_trios_each = after(*[0] * 18)
    assert [kind_of(two_trios_each, action) for action in (0, 1, 12)] == [
        None,
        None,
        "left_sure_win",
    ]


def positions(table, seed):
    game, agent = Game(TABLES[table], seed=seed), make_agent("forgetful@0.3", seed)
    while not game.over:
        yield game
        game.step(agent.act(game.view()))


def played(game, action):
    game = game.clone()
    game.step(action)
    return game


@pytest.mark.parametrize("table", ["simple-3", "spicy-6", "spicy-4-teams", "nana-2"])
def test_what_is_called_sure_or_known_is_so_in_the_real_game(table):
    checked = Counter()
    for game in (game for seed in range(3) for game in positions(table, seed)):
        view = game.view()
        found = find_mistakes(view)
        assert not (sum(found.values()) > view.action_mask).any()
        for action in np.flatnonzero(found["known_miss"]):
            assert played(game, action).view().history[-1].result == "miss"
        if found["left_sure_win"].any() or found["left_sure_trio"].any():
            ahead = game
            for _ in range(3 - len(view.face_up)):
                wrong = sum(find_mistakes(ahead.view()).values())
                ahead = played(ahead, np.argmax(ahead.view().action_mask - wrong))
            assert ahead.view().history[-1].result == "trio"
            assert ahead.over or not found["left_sure_win"].any()
        for action in np.flatnonzero(same_moves(view)[:12] != np.arange(12)):
            one, other = (played(game, end).view().history[-1] for end in (action, action - 1))
            assert (one.holder, one.number) == (other.holder, other.number)
            assert view.hand_sizes[one.holder] <= 1 + len(view.face_up)
            checked["last card"] += 1
        checked.update(name for name in MISTAKES if found[name].any())
    assert checked.keys() >= {*MISTAKES, *["last card"] * (table == "spicy-6")}
