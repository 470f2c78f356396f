"""Tables of other sizes: their names, their endings, and what refuses them."""

import pickle
from dataclasses import replace

import pytest

from tests.support.model import SIZES
from tests.support.playing import BOTS, OTHER_TABLES, make_game, pass_to, play, random_tables
from trio_env import INPUTS, TABLES, Game, Settings, belief, make_agent, win_probability
from trio_env.engine.settings import NAMED_TABLES, as_settings

SMALL = Settings(3, top_number=6, hand_size=4, trios_to_win=2)


def test_the_rest_lies_in_the_middle():
    assert (SMALL.name, SMALL.middle_size) == ("simple-3-top6-hand4-win2", 6)
    deal = Game(SMALL, seed=0).deal
    assert [*map(len, deal.hands), len(deal.middle)] == [4, 4, 4, 6]
    assert sorted(sum(deal.hands, deal.middle)) == sorted(3 * [*range(1, 7)])


def test_every_table_comes_back_from_its_name_its_view_and_its_repr():
    for name in random_tables(200, seed=0):
        table = Settings.from_name(name, 77)
        assert (table.name, table.max_turns) == (name, 77)
        assert Game(table, seed=0).view().settings == table
        assert eval(repr(table)) == pickle.loads(pickle.dumps(table)) == table
    assert all(Settings.from_name(name) == table for name, table in NAMED_TABLES.items())
    assert Settings.from_name("simple-3-top6-win2") == SMALL


@pytest.mark.parametrize("name", TABLES)
def test_a_standard_table_is_the_same_with_its_sizes_spelt_out(name):
    table, (hand, middle, top) = TABLES[name], SIZES[name]
    assert (table.hand_size, table.middle_size, table.top_number) == (hand, middle, top)
    spelt_out = Settings.from_name(f"{name}-top{top}-hand{hand}-win{table.trios_to_win}")
    assert (spelt_out, spelt_out.name, spelt_out.is_standard) == (table, name, True)


def test_replace_keeps_the_sizes_that_were_chosen_and_no_others():
    assert replace(Settings(3), num_players=4, mode="spicy") == TABLES["spicy-4"]
    assert replace(SMALL, num_players=4, max_turns=5).name == "simple-4-top6-hand4-win2"
    assert replace(SMALL, hand_size=5).name == "simple-3-top6-hand5-win2"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"top_number": 6, "hand_size": 7}, "need 21 cards, but the deck has only 18"),
        ({"hand_size": 8}, "leave 12 cards for the middle, which has 10 places"),
        ({"top_number": 13}, "top_number must be a whole number from 1 to 12"),
        ({"top_number": 6.0}, "top_number must be"),
        ({"hand_size": 0}, "hand_size must be"),
        ({"num_players": 2, "top_number": 10, "hand_size": 11}, "hand_size must be"),
        ({"top_number": 6, "trios_to_win": 7}, "trios_to_win .* from 1 to 6"),
        ({"trios_to_win": True}, "trios_to_win"),
        ({"mode": "spicy", "trios_to_win": 3}, "only two connected trios win"),
        ({"num_players": 7, "top_number": 7}, "num_players must be"),
        ({"num_players": 2, "teams": True, "top_number": 4}, "with teams must be one of 4, 6"),
        ({"num_players": 2}, "give its top_number or hand_size"),
    ],
)
def test_a_table_that_cannot_be_dealt_is_refused_by_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(**arguments)


@pytest.mark.parametrize("name", ["simple-2", "simple-3-hand4-top6", "Easy", "", None, ["easy"]])
def test_a_name_of_no_table_is_refused(name):
    with pytest.raises(ValueError, match="table must be one of"):
        Settings.from_name(name)


def test_arguments_beside_a_table_must_agree_with_it():
    assert as_settings(replace(SMALL, max_turns=9), num_players=3).max_turns == 9
    assert as_settings(SMALL.name, max_turns=9) == replace(SMALL, max_turns=9)
    with pytest.raises(ValueError, match="num_players is 4, but the table"):
        as_settings(SMALL, num_players=4)


def test_the_game_is_drawn_when_the_cards_run_out_even_on_its_last_turn():
    deal = {"hands": [[1, 1, 1], [2, 2, 2]], "middle": []}
    game = play(make_game("simple-2-top2-hand3-win2", deal, 2), *3 * ["low 0"], *3 * ["low 1"])
    assert (game.view().ending, game.view().winners, game.payoffs) == ("draw", (), (0, 0))


@pytest.mark.parametrize("needed", [1, 2, 3, 4])
def test_the_inputs_say_when_a_trio_would_win(needed):
    deal = {"hands": [sorted(3 * [1, 2, 3]), sorted(3 * [4, 5, 6])], "middle": []}
    game = make_game(f"simple-2-top6-hand9-win{needed}", deal)
    for taken, holder in enumerate([0, 0, 0, 1][:needed], 1):
        view = play(pass_to(game, 0), f"low {holder}").view()
        odds = INPUTS["odds"].split(INPUTS["odds"].encode(view))
        assert odds["target_wins"][0] == (taken == needed)
        play(game, f"low {holder}", f"low {holder}")
    assert game.view().ending == ("three_trios" if needed == 3 else "enough_trios")
    assert game.payoffs == (1, -1)


@pytest.mark.parametrize("name", BOTS[1:])
def test_the_bots_finish_their_games(name):
    for seed, table in enumerate(OTHER_TABLES):
        game, bot = Game(Settings.from_name(table, 1500), seed=seed), make_agent(name, seed=0)
        while not game.over:
            game.step(bot.act(game.view()))
        assert game.view().ending != "truncated"


@pytest.mark.parametrize("table", [SMALL, Settings(3, trios_to_win=2)])
@pytest.mark.parametrize(
    "ask",
    [
        win_probability,
        lambda view: belief(view, reading=True),
        INPUTS["scorer-v2"].encode,
        lambda view: make_agent("champion-v1").act(view),
        lambda view: make_agent("champion").act(view),
    ],
)
def test_policies_and_fitted_models_refuse_a_table_that_they_never_saw(ask, table):
    ask(Game(seed=0).view())
    with pytest.raises(ValueError, match=f"the 16 standard tables, not (on|for) {table.name}"):
        ask(Game(table, seed=0).view())


def test_a_champion_plays_another_table_when_the_user_asks_for_that():
    game, champion = Game(SMALL, seed=0), make_agent("champion@any_table=true", seed=0)
    while not game.over:
        game.step(champion.act(game.view()))
    assert game.view().ending in ("enough_trios", "draw")
