"""Runs on inputs that read the other players' choices."""

import shutil

import pytest
import torch

from tests.support.recorded import played
from tests.training.support import ROLLOUT, SAMPLES, brief
from trio_env import INPUTS, make_agent, save_policy
from trio_env.arena import evaluate
from trio_env.knowledge.reading.reader import READER
from trio_env.toolkits.agent import NetworkAgent
from trio_training import train
from trio_training.config_sources import load_config

READS = "network.observation=scorer-v2"


def reader_of(spec):
    return make_agent(spec).policy.reader.digest


def test_a_policy_and_its_checkpoint_keep_their_reader_when_its_file_is_gone(tmp_path):
    path = shutil.copy(SAMPLES / "reading-v1.safetensors", tmp_path / "reader")
    expected = INPUTS["scorer-v2"].with_reader(path).reader.digest
    train(brief(READS, ("network.reader", path), "opponents=self"), tmp_path / "run")
    path.unlink()
    resumed = train(out=tmp_path / "run", resume=True, steps=2 * ROLLOUT)
    tuned = train(brief(READS), tmp_path / "tuned", init=tmp_path / "run")
    assert reader_of(resumed.agent) == reader_of(tuned.agent) == expected
    assert expected != INPUTS["scorer-v2"].reader.digest


def test_a_reader_is_tuned_once_and_a_seed_repeats_it(tmp_path):
    config = brief(READS, "network.reader_games=3")
    first, second = (reader_of(train(config, tmp_path / name).agent) for name in "ab")
    resumed = train(out=tmp_path / "a", resume=True, steps=4 * ROLLOUT)
    assert first == second == reader_of(resumed.agent) != INPUTS["scorer-v2"].reader.digest


@pytest.mark.parametrize(("name", "version"), [("reading-v1", 2), ("reading-v2", 3)])
def test_a_run_takes_a_shipped_reader_by_name_and_tunes_just_its_layers(name, version, tmp_path):
    config = brief(READS, ("network.reader", name), "network.reader_games=3")
    policy = make_agent(train(config, tmp_path / "run").agent).policy
    assert policy.reader.weights.keys() == READER.load(name).weights.keys()
    assert policy.description.format_version == version


def test_a_reader_needs_inputs_that_read_choices():
    with pytest.raises(ValueError, match="a reader needs inputs that read choices"):
        brief("network.reader=mine.safetensors")
    assert "reader_games has no effect" in next(brief("network.reader_games=9").idle_settings())


def test_the_champions_config_takes_another_network():
    assert load_config("champion").init == "champion-v1"
    with pytest.warns(UserWarning, match="starts from random weights"):
        assert load_config("champion", ["network.width=8"]).init is None


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("training-v2", [0.1493622, 0.137198, 0.1297509]),
        ("training-v3", [0.1492661, 0.137151, 0.1299143]),
    ],
)
def test_a_stored_run_with_a_reader_opens(sample, expected, tmp_path):
    folder = shutil.copytree(SAMPLES / sample / "run-with-reader", tmp_path / "run")
    view = played().replay(10).view()
    chances = make_agent(folder).probabilities(view)
    assert chances[view.legal_actions[:3]] == pytest.approx(expected, abs=1e-6)
    assert train(out=folder, resume=True, steps=2 * ROLLOUT).progress.steps == 2 * ROLLOUT


def test_a_reader_keeps_to_its_tables_in_training_and_in_every_file(tmp_path):
    path, weights = tmp_path / "reader", READER.load().weights
    path.write_bytes(READER.to_bytes(weights, ["simple-3"], {}))
    with pytest.raises(ValueError, match="simple-3"):
        train(brief(READS, ("network.reader", path), "tables=spicy-4"), tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
    train(brief(READS, ("network.reader", path)), tmp_path / "run")
    resumed = train(out=tmp_path / "run", resume=True, steps=2 * ROLLOUT)
    inputs = make_agent(resumed.agent).policy.inputs
    assert inputs.reader.tables == ("simple-3",)
    with pytest.raises(ValueError, match="simple-3"):
        evaluate(NetworkAgent(lambda rows: rows[:, :35], inputs), "memory", "spicy-4", 1)
    with pytest.raises(ValueError, match="simple-3"):
        save_policy(torch.nn.Linear(inputs.size, 35), tmp_path / "a.st", inputs, tables="spicy-4")
