import tracemalloc

import numpy as np
import pytest

from trio_env import BatchEnv, TrajectoryCollector, Transitions, observation_layout, trio_v0

PARTS = observation_layout("belief")


def greedy(observation, action_mask, _player=None):
    """Short games, and the same move for the same observation wherever it comes from."""
    worth = np.zeros(action_mask.shape)
    is_unseen = observation[..., PARTS["next_number"]] == 0
    worth[..., :22] = 3 * observation[..., PARTS["trio_chance"]] + is_unseen
    return np.where(action_mask, worth, -1).argmax(axis=-1)


def play_in_the_aec_env(seed, table):
    env = trio_v0.env(**table)
    env.reset(seed=seed)
    seats = {agent: ([], [], []) for agent in env.agents}
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        action = None if terminated or truncated else int(greedy(**seen))
        seats[agent][0].append(seen["observation"])
        seats[agent][1].append(seen["action_mask"])
        seats[agent][2].append((reward, truncated) if action is None else action)
        env.step(action)
    return seats.values()


@pytest.mark.parametrize(
    "table",
    [
        {"num_players": 3, "max_turns": 60},
        {"num_players": 3, "max_turns": 4},
        {"num_players": 2, "mode": "nana", "max_turns": 60},
        {"num_players": 6, "mode": "spicy", "teams": True, "max_turns": 60},
    ],
)
def test_each_seat_gets_what_the_aec_env_gives_it(table):
    table = table | {"observation": "belief"}
    for seed in range(4):
        trajectories = TrajectoryCollector(3, seed=seed, **table).collect(greedy)
        first_game = trajectories[: table["num_players"]]
        expected = play_in_the_aec_env(seed, table)
        for ours, (observations, masks, moves) in zip(first_game, expected, strict=True):
            np.testing.assert_array_equal(ours.observations, observations)
            np.testing.assert_array_equal(ours.action_masks, masks)
            assert [*ours.actions, (ours.payoff, ours.truncated)] == moves


def test_losers_and_winners_get_their_payoffs_on_their_own_last_move():
    trajectories = TrajectoryCollector(32, observation="belief", max_turns=16, seed=0).collect(
        greedy
    )
    assert [(one.game, one.seat) for one in trajectories] == list(np.ndindex(32, 3))
    payoffs = np.reshape([one.payoff for one in trajectories], (32, 3))
    assert {tuple(sorted(game)) for game in payoffs.tolist()} == {(-0.5, -0.5, 1), (0, 0, 0)}

    moves = Transitions.of(trajectories)
    last = np.cumsum([len(one.actions) for one in trajectories]) - 1
    np.testing.assert_array_equal(np.flatnonzero(moves.terminated | moves.truncated), last)
    np.testing.assert_array_equal(moves.reward[last], payoffs.ravel())
    np.testing.assert_array_equal(moves.truncated[last], payoffs.ravel() == 0)
    np.testing.assert_array_equal(moves.terminated[last], payoffs.ravel() != 0)
    np.testing.assert_array_equal(moves.seat[last], [0, 1, 2] * 32)
    going_on = np.setdiff1d(np.arange(len(moves.action)), last)
    assert not moves.reward[going_on].any()
    np.testing.assert_array_equal(moves.next_observation[going_on], moves.observation[going_on + 1])
    np.testing.assert_array_equal(moves.next_action_mask[going_on], moves.action_mask[going_on + 1])


def test_a_seat_that_never_moved_still_gets_its_loss():
    collector = TrajectoryCollector(256, 6, observation="belief", max_turns=5, seed=0)
    trajectories = collector.collect(greedy)
    idle = [one for one in trajectories if not len(one.actions) and not one.truncated]
    assert idle
    for one in idle:
        assert one.payoff == pytest.approx(-0.2)
        assert one.observations.shape == (1, PARTS.size)
    assert len(Transitions.of(idle).reward) == 0


def test_the_deals_are_those_of_the_batch_and_new_at_each_call():
    collector, batch = TrajectoryCollector(8, max_turns=1, seed=5), BatchEnv(8)
    for now in batch.reset(seed=5), batch.reset():
        trajectories = collector.collect(lambda _, mask, __: mask.argmax(axis=1))
        openers = [one for one in trajectories if len(one.actions)]
        np.testing.assert_array_equal([one.observations[0] for one in openers], now.observation)
        np.testing.assert_array_equal([one.seat for one in openers], now.player)


def test_a_policy_that_writes_to_its_arguments_spoils_nothing():
    def scribbler(observation, action_mask, player):
        actions = greedy(observation, action_mask)
        observation[:], action_mask[:], player[:] = 0, 0, 0
        return actions

    clean, scribbled = (
        Transitions.of(TrajectoryCollector(4, 3, "simple", False, "belief", 9, 0).collect(policy))
        for policy in (greedy, scribbler)
    )
    np.testing.assert_equal(tuple(scribbled), tuple(clean))


@pytest.mark.parametrize(
    ("actions", "message"),
    [([34, 34], "game 0: action 34 .* is illegal"), ([0], "expected 2"), ([0, 1.5], "game 1")],
)
def test_a_bad_action_is_named_and_the_collector_goes_on(actions, message):
    collector = TrajectoryCollector(2, observation="belief", max_turns=3, seed=0)
    with pytest.raises(ValueError, match=message):
        collector.collect(lambda *_: actions)
    assert len(collector.collect(greedy)) == 6


def test_it_holds_little_more_than_its_data_at_any_time():
    collector = TrajectoryCollector(8, observation="table", max_turns=150, seed=0)
    collector.collect(first_legal := lambda _, mask, __: mask.argmax(1))
    tracemalloc.start()
    trajectories = collector.collect(first_legal)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * sum(one.observations.nbytes for one in trajectories)


@pytest.mark.parametrize("lineup", [{}, {"table": "simple-4-teams", "opponents": "memory"}])
def test_a_recurrent_policy_is_told_each_rows_game_and_each_seats_first_move(lineup):
    collector = TrajectoryCollector(6, observation="belief", max_turns=40, seed=0, **lineup)
    memory = {}

    def policy(observation, action_mask, player, game, first):
        for row, place in enumerate(zip(game, player, strict=True)):
            memory[place] = [*([] if first[row] else memory[place]), observation[row]]
        game[:] = 0  # its own copy
        return greedy(observation, action_mask)

    for _ in range(2):
        trajectories = collector.collect(policy, recurrent=True)
        for one in trajectories:
            np.testing.assert_array_equal(memory[one.game, one.seat], one.observations[:-1])
    moves = Transitions.of(trajectories)
    starts = np.c_[moves.game, moves.seat][moves.first].tolist()
    assert starts == [[one.game, one.seat] for one in trajectories]
    np.testing.assert_array_equal(np.roll(moves.first, -1), moves.terminated | moves.truncated)
