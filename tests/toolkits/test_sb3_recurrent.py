"""`MaskedLstmPolicy` plays only legal actions, and travels like any other model."""

import gymnasium
import pytest
import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from tests.toolkits.test_sb3_agent import assert_plays, every_way, own_moves
from trio_env.toolkits.sb3 import MaskedLstmPolicy, TrioVecEnv, load_agent

OPTIONS = {"n_steps": 24, "batch_size": 48, "n_epochs": 1, "seed": 0, "device": "cpu"}


def strict_env(**arguments):
    return TrioVecEnv(4, extras="action_mask", illegal_action="raise", **arguments)


def model_on(env, **options):
    small = {"lstm_hidden_size": 16}
    return RecurrentPPO(MaskedLstmPolicy, env, policy_kwargs=small, **OPTIONS | options)


@pytest.mark.parametrize("is_normalized", [False, True])
def test_it_trains_on_legal_moves_and_plays_the_same_everywhere(is_normalized, tmp_path):
    env = strict_env()
    env = VecNormalize(env, norm_obs_keys=["observation"]) if is_normalized else env
    model = model_on(env).learn(96)
    moves = own_moves(model)
    assert None not in moves
    agents = list(every_way(model, tmp_path))
    if not is_normalized:
        model.save(tmp_path / "model.zip")
        assert own_moves(RecurrentPPO.load(tmp_path / "model.zip")) == moves
        agents.append(load_agent(tmp_path / "model.zip"))
    for agent in agents:
        assert_plays(agent, moves)


@pytest.mark.filterwarnings("ignore:.*Monitor")
def test_an_update_judges_moves_as_they_were_drawn():
    """With masks in one of the two only, or a memory that outlives its game, these would differ."""
    teams = gymnasium.make("trio_env:Trio-v0", num_players=4, teams=True, illegal_action="raise")
    for env in (strict_env(table="easy", max_turns=8), teams):
        model = model_on(env, learning_rate=0.0, batch_size=24).learn(24)
        assert model.rollout_buffer.episode_starts.sum() > model.n_envs
        for data in model.rollout_buffer.get(24):
            _, log_probs, entropies = model.policy.evaluate_actions(
                data.observations, data.actions.flatten(), data.lstm_states, data.episode_starts
            )
            real = data.mask > 0
            torch.testing.assert_close(log_probs[real], data.old_log_prob[real])
            assert entropies.isfinite().all()


def test_whole_sequences_give_what_single_steps_give():
    torch.manual_seed(0)
    lstm, features, states = torch.nn.LSTM(3, 4, 2), torch.randn(10, 3), torch.randn(2, 2, 2, 4)
    for begins in ([], [0], [5], [0, 7]):
        starts = torch.zeros(10).index_fill(0, torch.tensor(begins, dtype=torch.long), 1)
        ours, stock = (
            policy._process_sequence(features, tuple(states), starts, lstm)
            for policy in (MaskedLstmPolicy, RecurrentActorCriticPolicy)
        )
        torch.testing.assert_close(ours, stock)


def test_an_env_without_a_true_mask_is_refused():
    for env in (TrioVecEnv(2), VecFrameStack(strict_env(), 2)):
        with pytest.raises(ValueError, match='extras="action_mask"'):
            model_on(env)
    with pytest.raises(ValueError, match="norm_obs_keys"):
        model_on(VecNormalize(strict_env())).learn(8)
