import os

import numpy as np
import pytest

from trio_env import observation_layout
from trio_env.arena import evaluate, matches, score
from trio_env.policies.file import Description, Policy


def save_policy(folder, seed):
    """An untrained network for simple-3."""
    rng, weights = np.random.default_rng(seed), {}
    shapes = {"first": (8, observation_layout("recall").size), "second": (8, 8), "logits": (35, 8)}
    for layer, shape in shapes.items():
        weights[f"{layer}.weight"] = rng.normal(0, 0.3, shape).astype(np.float32)
        weights[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    description = Description(network="mlp", observation="recall", tables=("simple-3",))
    (folder / "policy.safetensors").write_bytes(Policy(description, weights).to_bytes())
    return folder / "policy.safetensors"


@pytest.mark.parametrize("name", ["policy.safetensors", ""])
def test_resuming_refuses_a_changed_policy_but_not_a_touched_one(name, tmp_path):
    os.utime(save_policy(tmp_path, seed=0), (0, 0))
    run = {"agent": tmp_path / name, "against": "memory", "deals": 5, "out": tmp_path / "run"}
    first = evaluate(**run)
    save_policy(tmp_path, seed=0)
    assert evaluate(**run) == first
    save_policy(tmp_path, seed=1)
    with pytest.raises(ValueError, match="another version of the policy"):
        evaluate(**run)


def test_a_policy_is_read_once_and_plays_alike_in_any_batch(tmp_path, monkeypatch):
    path = save_policy(tmp_path, seed=0)
    whole = evaluate(path, "memory", deals=20)
    monkeypatch.setattr(matches, "_DEALS_IN_BATCHED_SHARD", 3)
    assert evaluate(path, "memory", deals=20, progress=lambda *_: save_policy(tmp_path, 1)) == whole


def test_a_policy_for_another_table_is_refused_before_any_game(tmp_path):
    with pytest.raises(ValueError, match="trained for simple-3, not for simple-4"):
        score(save_policy(tmp_path, seed=0), "full-v1", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
