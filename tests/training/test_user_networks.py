import pytest
import torch

from tests.training.support import LEAGUE, ROLLOUT, brief, tiny_learner
from trio_env import make_agent
from trio_env.arena import evaluate
from trio_training import train
from trio_training.command import main

MODULES = "tests.training.modules"


def using(name, observation="odds"):
    return f"network.kind={MODULES}:{name}", f"network.observation={observation}"


@pytest.mark.parametrize(("name", "observation"), [("plain", "scorer-v1"), ("Awkward", "odds")])
def test_a_users_network_plays_itself_resumes_and_enters_the_arena(tmp_path, name, observation):
    config = brief(*using(name, observation), *LEAGUE, "ppo.critic_warmup=1e6", "steps=256")
    first = make_agent(train(config, tmp_path).agent).policy.weights
    finished = train(out=tmp_path, resume=True, steps=3 * ROLLOUT)
    assert finished.agent == f"{tmp_path / 'policy.safetensors'}@network={MODULES}:{name}"
    last = make_agent(finished.agent).policy.weights
    unchanged = {key.partition(".")[0] for key in first if (first[key] == last[key]).all()}
    assert unchanged == ({"frozen", "unused"} if name == "Awkward" else set())
    assert evaluate(finished.agent, "memory", deals=4).mean_moves == finished.scores[0].mean_moves


def test_a_module_that_gives_values_is_its_own_critic():
    with pytest.warns(UserWarning, match="critic_sees_state has no effect"):
        learner = tiny_learner(*using("Awkward"), "network.critic_sees_state=true")
    policy = learner.model.policy
    seen = policy.obs_to_tensor(learner.env.reset())[0]
    expected = learner.actor.saved()(seen["observation"])[1]
    assert torch.equal(policy.predict_values(seen)[:, 0], expected)


def test_an_init_with_a_users_network_needs_that_network_named(tmp_path):
    finished = train(brief(*using("plain")), tmp_path / "first")
    others = brief().model_dump(exclude={"network"})
    with pytest.raises(ValueError, match=f"name it too: .*@network={MODULES}:plain"):
        train(others, tmp_path / "second", init=tmp_path / "first")
    train(others, tmp_path / "second", init=finished.agent)
    train(others, tmp_path / "third", init=tmp_path / "first", network={"kind": f"{MODULES}:plain"})
    with pytest.raises(ValueError, match=r"init = .*do not fit the network"):
        train(brief(*using("Awkward")), tmp_path / "fourth", init=tmp_path / "first")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "cannot make the network .*AttributeError"),
        ("too_few_logits", r"must give logits of shape \(2, 35\) for 2 rows, not \(2, 22\)"),
        ("wrong_inputs", r"fails on \[rows, \d+\]"),
        ("nothing_to_train", "has no parameters to train"),
        ("unsavable", "a policy cannot hold"),
    ],
)
def test_an_unfit_network_is_refused_before_anything_is_written(tmp_path, name, message):
    with pytest.raises(ValueError, match=message):
        train(brief(*using(name)), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_lack_of_memory_names_the_settings_to_lower(tmp_path, capsys):
    small = ["--set", "ppo={games=4, rollout_steps=2, batch_size=8}", "--out", str(tmp_path)]
    with pytest.raises(SystemExit, match="1"):
        main(["smoke", "--set", f"network.kind={MODULES}:Hungry", *small])
    assert "lower ppo.games" in capsys.readouterr().err
