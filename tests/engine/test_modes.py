"""A mode is data: one that is added to the tables plays by its own conditions."""

import pytest

from tests.support.playing import chosen_deal, pass_to, play
from trio_env import INPUTS, Deal, Game, Settings
from trio_env.engine import settings, state
from trio_env.render.words import goal_of

DEAL = Deal(**chosen_deal("simple-3", [1, 1, 1, 2, 2, 2, 6, 6, 6], [7, 7, 7, 8, 8, 8, 9, 9, 9]))


@pytest.fixture
def sevens_only(monkeypatch):
    monkeypatch.setitem(settings.MODES, "sevens", settings.Mode(False, False))
    yield Settings(3, "sevens", top_number=12)
    state.table_settings.cache_clear()


def test_a_new_mode_gets_no_way_of_winning_that_it_does_not_name(sevens_only):
    game = Game(sevens_only, deal=DEAL)
    for _ in range(3):
        play(pass_to(game, 0), *3 * ["low 0"])
    assert sorted(game.view().trios[0]) == [1, 2, 6] and not game.over
    assert play(game, *3 * ["low 1"]).view().ending == "sevens"
    assert goal_of(game.view().settings) == "Win with the 7s"


@pytest.mark.parametrize("level", ["table", "odds"])
def test_a_new_mode_writes_nothing_outside_its_part(sevens_only, level):
    inputs = INPUTS[level]
    new, simple = (
        inputs.split(inputs.encode(Game(table, deal=DEAL).view()))
        for table in (sevens_only, Settings(3))
    )
    assert [name for name in new if (new[name] != simple[name]).any()] == ["mode"]
    assert not new["mode"].any()
