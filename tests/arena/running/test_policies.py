import os

import pytest

import trio_env
from tests.arena.support import SAMPLES, save_policy, shards_in
from trio_env.arena import evaluate, score
from trio_env.arena.running import matches


@pytest.mark.parametrize("name", ["policy.safetensors", ""])
def test_resuming_refuses_a_changed_policy_but_not_a_touched_one(name, tmp_path):
    os.utime(save_policy(tmp_path, seed=0), (0, 0))
    run = {"agent": tmp_path / name, "against": "memory", "deals": 5, "out": tmp_path / "run"}
    first = evaluate(**run)
    save_policy(tmp_path, seed=0)
    assert evaluate(**run) == first
    save_policy(tmp_path, seed=1)
    with pytest.raises(ValueError, match=r"another version of the policy.*--resume.*new folder"):
        evaluate(**run)
    assert evaluate(**run, resume=True) == evaluate(**run | {"out": None}) != first
    assert evaluate(**run) != first


def test_a_policy_is_read_once_and_plays_alike_in_any_batch(tmp_path, monkeypatch):
    path = save_policy(tmp_path, seed=0)
    whole = evaluate(path, "memory", deals=20)
    monkeypatch.setattr(matches, "_DEALS_IN_BATCHED_SHARD", 3)
    assert evaluate(path, "memory", deals=20, progress=lambda *_: save_policy(tmp_path, 1)) == whole


def test_a_policy_for_another_table_is_refused_before_any_game(tmp_path):
    with pytest.raises(ValueError, match="trained for simple-3, not for simple-4"):
        score(save_policy(tmp_path, seed=0), "full-v1", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_users_network_needs_resume_only_if_its_file_has_no_graph(tmp_path):
    torch = pytest.importorskip("torch")
    factory, run = "tests.training.modules:plain", {"against": "memory", "deals": 1, "max_turns": 5}
    module = torch.nn.Linear(trio_env.INPUTS["odds"].size, 35)
    path = trio_env.save_policy(module, tmp_path / "graph.safetensors", "odds")
    for agent in (path, f"{path}@network={factory}"):
        out = tmp_path / str(len(str(agent)))
        first, kept = evaluate(agent, **run, out=out), shards_in(out)
        assert (evaluate(agent, **run, out=out), shards_in(out)) == (first, kept)
    agent = f"{SAMPLES}/training-v2/user-network.safetensors@network={factory},any_table=true"
    evaluate(agent, **run, out=tmp_path / "run")
    with pytest.raises(ValueError, match="runs your own code"):
        evaluate(agent, **run, out=tmp_path / "run")
