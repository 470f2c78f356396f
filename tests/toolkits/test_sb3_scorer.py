import gymnasium
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from trio_env.toolkits.sb3 import ScorerPolicy, TrioVecEnv


def model_on(env, **policy_kwargs):
    small = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "device": "cpu"}
    return MaskablePPO(ScorerPolicy, env, policy_kwargs=policy_kwargs, **small)


def recall(**options):
    return TrioVecEnv(2, observation="recall", **options)


@pytest.mark.parametrize("extras", [(), "action_mask"])
def test_it_trains_on_flat_and_dict_observations_and_loads_again(extras, tmp_path):
    model = model_on(VecNormalize(recall(extras=extras), norm_obs=False)).learn(16)
    assert model.policy.action_net.score.weight.any()
    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pt")
    for policy in (
        MaskablePPO.load(tmp_path / "model.zip").policy,
        ScorerPolicy.load(tmp_path / "policy.pt"),
    ):
        torch.testing.assert_close(policy.state_dict(), model.policy.state_dict())


@pytest.mark.parametrize(
    ("make_env", "cause"),
    [
        (lambda: VecFrameStack(recall(extras="action_mask"), 2), "stacked frames"),
        (lambda: VecFrameStack(recall(), 2), "stacked frames"),
        (
            lambda: gymnasium.wrappers.FrameStackObservation(gymnasium.make("Trio-v0"), 2),
            "stacked frames",
        ),
        (lambda: TrioVecEnv(2, observation="odds"), "another level"),
        (lambda: recall(extras="hidden_cards"), "hidden_cards"),
        (lambda: VecNormalize(recall()), "norm_obs=False"),
    ],
)
def test_other_observations_are_refused_before_any_learning(make_env, cause):
    with pytest.raises(ValueError, match=cause):
        model_on(make_env()).learn(16)


@pytest.mark.parametrize("layers", [{"net_arch": [32]}, {"activation_fn": torch.nn.ReLU}])
def test_other_layers_are_refused(layers):
    with pytest.raises(ValueError, match="fixed layers"):
        model_on(recall(), **layers)
