import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import observation, rl_environment

from trio_env import TABLES, Deal, Game, make_agent, observe
from trio_env.toolkits.ismcts import ISMCTSAgent
from trio_env.toolkits.openspiel import TrioGame

HANDS = [[1, 1, 1, 2, 2, 2, 3, 3, 3], [7, 7, 7, 8, 8, 8, 9, 9, 9], [4, 4, 4, 5, 5, 5, 6, 6, 6]]
LAST = [10, 10, 10, 11, 11, 11, 12, 12, 12]


def load(table, **parameters):
    chosen = {name: getattr(TABLES[table], name) for name in ("num_players", "mode", "teams")}
    return pyspiel.load_game("trio", chosen | parameters)


def dealt(game, hands, moves=(), first_player=0):
    state = game.new_initial_state()
    for action in *(card - 1 for hand in hands for card in hand), first_player, *moves:
        state.apply_action(action)
    return state


def played_by_bots(table, seed):
    """Each state of an OpenSpiel game, beside the same game on the bare engine."""
    ours, bot = Game(TABLES[table], seed=seed), make_agent("memory", seed=seed)
    state = dealt(load(table), [*ours.deal.hands, ours.deal.middle], (), ours.deal.first_player)
    yield state, ours
    while not ours.over:
        action = bot.act(ours.view())
        ours.step(action)
        state.apply_action(action)
        yield state, ours


def all_it_knows(state, seat):
    strings = state.information_state_string(seat), state.observation_string(seat)
    return *strings, state.observation_tensor(seat), state.legal_actions(seat)


@pytest.mark.parametrize("table", TABLES)
def test_random_sim_test(table):
    pyspiel.random_sim_test(load(table, max_turns=12), num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize("table", ["nana-2", "simple-4-teams"])
def test_random_sim_test_up_to_a_win(table):
    best = []
    pyspiel.random_sim_test(
        load(table, observation="table"),
        num_sims=1,
        serialize=False,
        verbose=False,
        state_checker_fn=lambda state: best.append(max(state.returns())),
    )
    assert max(best) == 1


@pytest.mark.parametrize("table", ["simple-3", "nana-2", "spicy-6-teams"])
def test_it_is_the_engines_game(table):
    for state, ours in played_by_bots(table, seed=1):
        assert state.legal_actions() == ours.legal_actions
        assert state.is_terminal() == ours.over
        assert state.observation_tensor(1) == observe(ours.view(1))["observation"].tolist()
    assert tuple(state.returns()) == ours.payoffs and max(state.returns()) == 1


def test_chance_deals_fairly_and_refuses_a_fourth_copy():
    state = load("simple-3").new_initial_state()
    for card in 0, 0, 0, 1:
        state.apply_action(card)
    assert dict(state.chance_outcomes()) == {1: 2 / 32} | dict.fromkeys(range(2, 12), 3 / 32)
    with pytest.raises(ValueError, match="chance outcome"):
        state.apply_action(0)
    for card in 1, 1, *list(range(2, 12)) * 3:
        state.apply_action(card)
    assert dict(state.chance_outcomes()) == dict.fromkeys(range(3), 1 / 3)


@pytest.mark.parametrize("table", ["simple-3", "nana-2", "simple-4-teams", "spicy-6-teams"])
def test_resampling_keeps_all_that_a_seat_knows_and_draws_the_rest_anew(table):
    rng, is_new = np.random.default_rng(0), []
    for state, ours in played_by_bots(table, seed=2):
        for seat in {0, ours.player}:
            twin = state.resample_from_infostate(seat, rng.random)
            assert all_it_knows(twin, seat) == all_it_knows(state, seat)
            is_new.append(str(twin) != str(state))
    assert all(is_new[:5]) and np.mean(is_new) > 0.5


def test_hidden_cards_and_offers_reach_no_other_seat_but_own_offers_are_recalled():
    game = load("simple-4-teams")
    one = dealt(game, [*HANDS, LAST], [22, 28, 34, 34, 0])
    other = dealt(game, [HANDS[0], LAST, HANDS[2], HANDS[1]], [22, 34, 34, 29, 0])
    assert all_it_knows(one, 0) == all_it_knows(other, 0)
    assert all_it_knows(one, 1) != all_it_knows(other, 1)

    offered_a_two = dealt(game, [*HANDS, LAST], [23, 28, 34, 34, 0])
    assert offered_a_two.view(0) == one.view(0)
    assert offered_a_two.information_state_string(0) != one.information_state_string(0)
    assert all_it_knows(offered_a_two, 2) == all_it_knows(one, 2)

    kind = pyspiel.IIGObservationType(
        perfect_recall=True, public_info=True, private_info=pyspiel.PrivateInfoType.NONE
    )
    public = observation.make_observation(game, kind)
    assert public.string_from(one, 1) == public.string_from(other, 3)


def test_games_and_states_survive_pickling():
    game = pickle.loads(pickle.dumps(load("simple-3", observation="table")))
    state = dealt(game, [*HANDS, LAST], [0, 2]).resample_from_infostate(1, lambda: 0.5)
    twin = pickle.loads(pickle.dumps(state))
    assert type(game) is TrioGame
    assert (str(twin), all_it_knows(twin, 1)) == (str(state), all_it_knows(state, 1))


def test_bad_parameters_and_illegal_actions():
    for parameters in {"num_players": 7}, {"observation": "all"}, {"illegal_action": "skip"}:
        with pytest.raises(ValueError, match="must be one of"):
            pyspiel.load_game("trio", parameters)
    state = dealt(load("simple-3"), [*HANDS, LAST])
    before = str(state), state.history()
    with pytest.raises(ValueError, match="is illegal"):
        state.apply_action(34)
    assert (str(state), state.history()) == before
    forfeited = dealt(load("simple-3", illegal_action="forfeit"), [*HANDS, LAST], [34])
    assert forfeited.returns() == [-1, 0.5, 0.5]


def test_openspiels_rl_environment_reads_the_observation():
    env = rl_environment.Environment("trio", observation="belief")
    seen = env.reset().observations
    mover = seen["current_player"]
    expected = observe(env.get_state.view(mover), "belief")["observation"]
    assert seen["info_state"][mover] == expected.tolist()


def test_ismcts_finds_a_win_and_repeats_for_a_seed():
    game = Game(deal=Deal((HANDS[0], HANDS[2], LAST), HANDS[1]))
    first, again = (ISMCTSAgent(seed=3, simulations=20) for _ in range(2))
    assert [first.act(game.view()) for _ in range(4)] == [again.act(game.view()) for _ in range(4)]
    for action in 12, 13, 15, 14, 15, 12, 13:  # all have seen the 7s, and two lie face up
        game.step(action)
    assert ISMCTSAgent(seed=0).act(game.view()) == 14


def test_ismcts_searches_through_swaps():
    game, agent = Game(TABLES["simple-4-teams"], seed=0), ISMCTSAgent(seed=0, simulations=25)
    for _ in range(6):
        game.step(agent.act(game.view()))
    assert game.view().phase == "reveal"


def test_the_example_plays_and_enters_the_arena(run_example):
    printed = run_example("openspiel_ismcts", "--deals 1")
    assert "returns: [" in printed
    assert "openspiel_ismcts:make_agent against memory on simple-3" in printed
