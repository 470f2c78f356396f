import pytest

from tests.support.recorded import played
from trio_env import TABLES, Game, make_agent
from trio_env.knowledge.replay import earlier_views


@pytest.mark.parametrize("table", TABLES)
def test_any_view_gives_the_views_that_its_seat_had(table):
    record = played(table, agent="forgetful")
    game, seen = record.replay(0), [[] for _ in record.agents]
    for move, action in enumerate(record.moves):
        for seat, views in enumerate(seen if move < 8 or move % 29 == 0 else ()):
            assert earlier_views(game.view(seat)) == views
        seen[game.player].append(game.view())
        game.step(action)
    assert [earlier_views(game.view(seat)) for seat in range(len(seen))] == seen


@pytest.mark.parametrize("table", ["spicy-3", "simple-4-teams", "spicy-6-teams"])
def test_the_other_seats_of_a_sampled_game_have_a_past_that_does_not_change(table):
    game, bot = Game.sample(played(table).replay(25).view(), seed=0), make_agent("memory", 0)
    seen = [earlier_views(game.view(seat)) for seat in range(game.settings.num_players)]
    while not game.over:
        seen[game.player].append(view := game.view())
        game.step(bot.act(view))
    assert [earlier_views(game.view(seat)) for seat in range(len(seen))] == seen
