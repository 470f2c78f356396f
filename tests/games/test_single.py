"""`Game`: its history, its copies and its arguments."""

import pytest

from tests.envs.support import COPIERS
from trio_env import Game, Settings


def test_a_long_game_keeps_its_whole_history():
    game = Game(Settings(max_turns=3000), seed=0)
    for move in range(6000):
        game.step(move % 2)
    history = game.view().history
    assert game.over
    assert history == history[:6] * 1000


def test_views_share_the_history_and_each_keeps_its_own_part():
    game, views = Game(seed=0), []
    for move in range(300):
        views.append(game.view())
        game.step(move % 2)
    history = game.view().history
    assert [view.history for view in views] == [history[:move] for move in range(300)]
    assert len({id(view._events.base) for view in views}) < 5  # and not a copy for each


@pytest.mark.parametrize("copier", [*COPIERS, Game.clone])
def test_a_copied_game_is_its_own(copier):
    game = Game(seed=0)
    game.step(0)
    twin, before = copier(game), game.view()
    twin.step(1)
    assert (game.view(), game.moves, twin.moves) == (before, (0,), (0, 1))


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copied_game_has_its_own_of_what_a_user_added(copier):
    game = Game(seed=0)
    game.notes = [game]
    twin = copier(game)
    assert twin.notes == [twin] != game.notes


def test_a_game_takes_a_tables_name_and_names_the_place_of_a_seed():
    assert Game("spicy-4", seed=0).settings == Settings(4, "spicy")
    for misplaced in (0, 7, Game(seed=0).deal):
        with pytest.raises(TypeError, match=r"Game\(seed=...\)"):
            Game(misplaced)
    with pytest.raises(AttributeError, match="settings is fixed"):
        Game().settings = Settings(6)
