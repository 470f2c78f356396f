import shutil

import numpy as np
import pytest

from tests.training.support import ROLLOUT, SAMPLES, TINY, brief, learn_one_rollout, tiny_learner
from trio_env import make_agent
from trio_training import train
from trio_training.config_sources import load_config

MLP = SAMPLES / "training-v1" / "mlp.safetensors"
ANY_WIDTH = [override for override in TINY if not override.startswith("network")]


@pytest.mark.parametrize("kind", ["scorer", "mlp", "recurrent"])
def test_a_run_takes_the_network_and_the_weights_of_its_init(tmp_path, kind):
    path = shutil.copy(SAMPLES / "training-v1" / f"{kind}.safetensors", tmp_path)
    start = make_agent(path).policy
    config = load_config("smoke", [*ANY_WIDTH, f"steps={ROLLOUT}", ("init", path)])
    tuned = make_agent(train(config, tmp_path / "run").agent).policy
    same = {"network", "observation", "temperature"}
    assert tuned.description.model_dump(include=same) == start.description.model_dump(include=same)
    changes = [np.abs(tuned.weights[name] - one).max() for name, one in start.weights.items()]
    assert 0 < max(changes) < 0.002


def test_a_run_resumes_when_its_init_is_gone(tmp_path):
    first = tmp_path / "first"
    train(brief(), first)
    train(brief(), tmp_path / "second", init=first)
    shutil.rmtree(first)
    assert train(out=tmp_path / "second", resume=True, steps=256).progress.steps == 256


def test_what_a_bundled_config_chose_for_a_fresh_network_gives_way_but_a_users_choice_stays():
    tuning = load_config("quick", ["init=champion@temperature=0"])
    assert (tuning.network.width, tuning.network.temperature) == (64, 0)
    assert (tuning.ppo.learning_rate, tuning.shaping.per_trio) == (3e-4, 0)
    assert tuning.ppo.batch_size == load_config("quick").ppo.batch_size
    assert load_config("quick", ["ppo.entropy=0.5", "init=champion"]).ppo.entropy == 0.5
    assert load_config({"init": "champion", "ppo": {"entropy": 0.5}}).ppo.entropy == 0.5


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["init=champion"], "its width is 64, and network.width is 8"),
        (["init=champion", "network.kind=mlp"], "its kind is 'scorer', and network.kind is 'mlp'"),
        ([("init", MLP), "network.observation=table"], "its observation is 'recall'"),
    ],
)
def test_an_init_that_does_not_fit_is_refused_before_anything_is_written(
    tmp_path, overrides, message
):
    with pytest.raises(ValueError, match=f"init = .* does not fit the network: {message}"):
        train(brief(*overrides), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_critic_learns_alone_for_at_most_a_quarter_of_the_run():
    learner = tiny_learner("ppo.critic_warmup=1e6")
    policy, moved = learner.model.policy, []
    for _ in range(2):
        layers = policy.actor.context, policy.critic.hidden
        before = [layer.weight.detach().clone() for layer in layers]
        learn_one_rollout(learner)
        moved.append([not one.weight.equal(old) for one, old in zip(layers, before, strict=True)])
    assert moved == [[False, True], [True, True]]
