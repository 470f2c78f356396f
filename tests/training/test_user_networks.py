import importlib
import sys

import numpy as np
import pytest
import torch

from tests.training.support import LEAGUE, ROLLOUT, brief, contents, tiny_learner
from trio_env import Game, make_agent
from trio_env.arena import evaluate
from trio_training import train
from trio_training.command import main

MODULES = "tests.training.modules"


def using(name, observation="odds"):
    return f"network.kind={MODULES}:{name}", f"network.observation={observation}"


@pytest.mark.parametrize(
    ("name", "observation"), [("plain", "events-v1"), ("Awkward", "odds"), ("Gru", "table")]
)
def test_a_users_network_plays_itself_resumes_and_enters_the_arena(tmp_path, name, observation):
    config = brief(*using(name, observation), *LEAGUE, "ppo.critic_warmup=1e6", "steps=256")
    first = make_agent(train(config, tmp_path).agent).policy.weights
    finished = train(out=tmp_path, resume=True, steps=3 * ROLLOUT)
    assert finished.agent == str(tmp_path / "policy.safetensors")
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
    train(others, tmp_path / "second", init=f"{finished.agent}@network={MODULES}:plain")
    train(others, tmp_path / "third", init=tmp_path / "first", network={"kind": f"{MODULES}:plain"})
    with pytest.raises(ValueError, match=r"init = .*do not fit the network"):
        train(brief(*using("Awkward")), tmp_path / "fourth", init=tmp_path / "first")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "cannot make the network .*AttributeError"),
        ("too_few_logits", r"must give logits of shape \(2, 35\) for 2 rows, not \(2, 22\)"),
        ("softmax", "gives probabilities, and training needs logits"),
        ("wrong_inputs", r"fails on \[rows, \d+\]"),
        ("nothing_to_train", "has no parameters to train"),
        ("unsavable", "a policy cannot hold"),
        ("Mixing", "mixes the rows"),
        ("MixingBehindZeros", "mixes the rows"),
        ("Projecting", "state_dict lacks"),
        ("Counting", "state_dict lacks"),
        pytest.param("Branching", "cannot be exported", marks=pytest.mark.slow),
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


@pytest.fixture
def write_network(tmp_path, monkeypatch):
    def write(activation, comment=""):
        layers = f"nn.Linear(size, 8), nn.{activation}(), nn.Linear(8, 35)"
        source = f"from torch import nn\ndef make(size): return nn.Sequential({layers})  #{comment}"
        (tmp_path / "edited.py").write_text(source)
        sys.modules.pop("edited", None)
        importlib.invalidate_caches()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    sys.modules.pop("edited", None)


def test_edited_code_changes_no_saved_policy_and_trains_no_further(tmp_path, write_network):
    write_network("ReLU")
    config, run = brief("network.kind=edited:make", "network.observation=odds"), tmp_path / "run"
    view = Game(seed=0).view()
    before = make_agent(train(config, run).agent).probabilities(view)
    write_network("Sigmoid")
    for spec in (run, run / "best.safetensors", f"{run}@network=edited:make"):
        assert np.array_equal(make_agent(spec).probabilities(view), before)
    assert "edited" not in sys.modules
    with pytest.raises(ValueError, match=r"init = .*code has changed"):
        train(config, tmp_path / "next", init=run)
    (run / "policy.safetensors").unlink()  # the checkpoint alone must tell
    kept = contents(run)
    with pytest.raises(ValueError, match="code has changed"):
        train(out=run, resume=True, steps=2 * ROLLOUT)
    assert contents(run) == kept
    write_network("ReLU", "an edit that changes no move")
    assert train(out=run, resume=True, steps=2 * ROLLOUT).progress.steps == 2 * ROLLOUT
