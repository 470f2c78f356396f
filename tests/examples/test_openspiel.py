import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import observation, rl_environment
from open_spiel.python.pytorch import deep_cfr, dqn, nfsp

from trio_env import TABLES, Deal, Game, make_agent, observe, trio_v0
from trio_env.toolkits.ismcts import ISMCTSAgent, MemoryRollouts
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


def played_by_bots(table, seed, **parameters):
    """Each state of an OpenSpiel game, beside the same game on the bare engine."""
    ours, bot = Game(TABLES[table], seed=seed), make_agent("memory", seed=seed)
    game = load(table, **parameters)
    state = dealt(game, [*ours.deal.hands, ours.deal.middle], (), ours.deal.first_player)
    yield state, ours
    while not ours.over:
        action = bot.act(ours.view())
        ours.step(action)
        state.apply_action(action)
        yield state, ours


def all_it_knows(state, seat):
    strings = state.information_state_string(seat), state.observation_string(seat)
    tensors = state.information_state_tensor(seat), state.observation_tensor(seat)
    return *strings, *tensors, state.legal_actions(seat), state.rewards()


@pytest.mark.parametrize("table", TABLES)
def test_random_sim_test(table):
    pyspiel.random_sim_test(load(table, max_turns=12), num_sims=1, serialize=True, verbose=False)


@pytest.mark.parametrize(
    "parameters", ["table=spicy-4-teams-top3-hand2", "players=2,top_number=3,trios_to_win=2"]
)
def test_a_table_of_another_size(parameters):
    game = pyspiel.load_game(f"trio({parameters})")
    assert game.settings.top_number == 3
    assert pyspiel.load_game(str(game)).settings == game.settings
    assert pickle.loads(pickle.dumps(game)).settings == game.settings
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


def test_random_sim_test_up_to_a_win_with_rewards_for_trios():
    best = []
    pyspiel.random_sim_test(
        load("simple-4-teams", observation="table", trio_reward=0.25),
        num_sims=1,
        serialize=False,
        verbose=False,
        state_checker_fn=lambda state: best.append(max(state.payoffs())),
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


@pytest.mark.parametrize("level", ["recall", "odds"])
@pytest.mark.parametrize("table", ["simple-3", "nana-2", "simple-4-teams", "spicy-6-teams"])
def test_resampling_keeps_all_that_a_seat_knows_and_draws_the_rest_anew(table, level):
    rng, is_new = np.random.default_rng(0), []
    for state, ours in played_by_bots(table, seed=2, observation=level, trio_reward=0.25):
        for seat in {0, ours.player}:
            twin = state.resample_from_infostate(seat, rng.random)
            assert all_it_knows(twin, seat) == all_it_knows(state, seat)
            is_new.append(str(twin) != str(state))
    assert all(is_new[:5]) and np.mean(is_new) > 0.5


@pytest.mark.parametrize("level", ["table", "recall", "belief", "odds"])
def test_hidden_cards_and_offers_reach_no_other_seat_but_own_offers_are_recalled(level):
    game = load("simple-4-teams", observation=level)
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
    with pytest.raises(ValueError, match=r'is illegal.*illegal_action="forfeit"'):
        state.apply_action(34)
    assert (str(state), state.history()) == before
    with pytest.raises(ValueError, match="-1"):
        state.action_to_string(0, -1)
    forfeited = dealt(load("simple-3", illegal_action="forfeit"), [*HANDS, LAST], [34])
    assert forfeited.returns() == [-1, 0.5, 0.5]


def test_calls_that_need_a_view_say_so():
    seen = observe(Game(seed=0).view())
    for call in ISMCTSAgent().act, load("simple-3").state_that_fits:
        with pytest.raises(TypeError, match="expected a View"):
            call(seen)


def test_players_is_num_players():
    game = pyspiel.load_game("trio(players=5)")
    for same in game, pyspiel.load_game(str(game)), pickle.loads(pickle.dumps(game)):
        assert same.num_players() == same.get_parameters()["players"] == 5
    assert pyspiel.load_game("trio").get_parameters()["num_players"] == 3
    with pytest.raises(ValueError, match="players is 4, but num_players is 3"):
        pyspiel.load_game("trio(players=4,num_players=3)")
    with pytest.raises(ValueError, match="'level'"):
        TrioGame({"level": "odds"})
    with pytest.raises(ValueError, match="trio_reward"):
        pyspiel.load_game("trio(trio_reward=-0.5)")


def test_the_longest_history_is_the_deal_and_the_longest_game():
    game = load("simple-3", max_turns=1)
    state = dealt(game, [*HANDS, LAST], [0, 0, 0])
    assert state.is_terminal() and game.max_game_length() == 3
    assert len(state.history()) == game.max_history_length() == game.max_move_number() == 40


@pytest.mark.parametrize("table", ["simple-4-teams", "spicy-6-teams"])
def test_the_longest_game_leaves_room_for_swaps(table):
    *_, (state, ours) = played_by_bots(table, seed=3)
    game = load(table, max_turns=ours.view().turn)
    swap_choices = sum(action >= 22 for action in state.history())
    assert 0 < swap_choices <= game.max_game_length() - 3 * ours.view().turn


@pytest.mark.parametrize("table", ["simple-3", "spicy-6-teams"])
def test_a_seat_on_move_gets_what_pettingzoos_last_gives(table):
    env, total = None, 0
    for state, ours in played_by_bots(table, seed=4, trio_reward=0.25):
        if env is None:
            deal, settings = ours.deal, ours.settings
            env = trio_v0.env(settings.num_players, settings.mode, settings.teams, trio_reward=0.25)
            options = {"hands": deal.hands, "middle": deal.middle}
            env.reset(options=options | {"first_player": deal.first_player})
        else:
            env.step(state.history()[-1])
        total += np.array(state.rewards())
        assert state.returns() == pytest.approx(total)
        if not ours.over:
            assert state.rewards()[ours.player] == pytest.approx(env.last()[1])
    assert tuple(state.payoffs()) == ours.payoffs != tuple(state.returns())
    assert sum(state.returns()) == pytest.approx(0)
    assert MemoryRollouts().evaluate(state) == pytest.approx(total)


def test_dqn_and_nfsp_learn_and_are_paid_for_trios():
    env = rl_environment.Environment(
        "trio", players=2, mode="nana", observation="odds", trio_reward=0.25
    )
    env.seed(0)
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"], [16]
    often = {"batch_size": 8, "min_buffer_size_to_learn": 8, "learn_every": 8}
    agents = dqn.DQN(0, *sizes, **often), nfsp.NFSP(1, *sizes, 100, 1.0, **often)
    step, seen = env.reset(), [[], []]
    while not step.last():
        mover = step.current_player()
        seen[mover] += step.rewards[mover : mover + 1] if step.rewards else []
        step = env.step([agents[mover].step(step).action])
    for agent, rewards in zip(agents, seen, strict=True):
        agent.step(step)
        assert sum(rewards) + step.rewards[agent.player_id] == pytest.approx(
            env.get_state.returns()[agent.player_id]
        )
        assert 0.25 in np.abs(rewards)
    assert np.isfinite([agents[0].loss, *agents[1].loss]).all()


def test_deep_cfr_runs_on_a_short_game():
    np.random.seed(0)
    state, _ = next(played_by_bots("nana-2", seed=0, observation="odds", max_turns=2))
    # Without batch sizes it also trains on the rows of its buffers that it never filled.
    sizes = {"batch_size_advantage": 2, "batch_size_strategy": 2, "memory_capacity": 1000}
    solver = deep_cfr.DeepCFRSolver(state.get_game(), (8,), (8,), 1, num_traversals=1, **sizes)
    *_, loss = solver.solve()
    assert np.isfinite(loss) and list(solver.action_probabilities(state)) == state.legal_actions()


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
