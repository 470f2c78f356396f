import shutil

import numpy as np
import pytest
import torch

from tests.training.support import ROLLOUT, SAMPLES, brief, network, tiny_learner
from trio_env import INPUTS
from trio_env.arena import evaluate
from trio_env.policies.agent import PolicyAgent
from trio_env.records import read_arrays, self_play
from trio_training import imitation, train
from trio_training.config_sources import load_config
from trio_training.networks import Scorer


def test_a_network_that_has_imitated_an_agent_plays_nearly_as_well():
    learner = tiny_learner("steps=16384", "network.width=16", "imitate=memory")
    imitation.imitate(learner, "memory")
    assert evaluate(PolicyAgent(learner.export()), "memory", deals=100).win_rate > 0.25


def test_a_move_that_a_scorer_does_not_consider_is_taught_as_its_twin():
    inputs = INPUTS["scorer-v1"]
    moves = read_arrays(self_play("forgetful", 20, "simple-6"), inputs)
    features = inputs.split(moves.observations)["actions"]
    before, after = moves.actions, imitation._without_twins(moves, features).actions
    rows, logits = (
        np.arange(len(after)),
        Scorer(inputs.size, 8)(torch.tensor(moves.observations))[0],
    )
    assert logits[rows, after].min() > -10 and moves.action_masks[rows, after].all()
    assert ((before != after) == (logits[rows, before] < -10).numpy()).all()
    is_end, is_middle = (before != after) & (before < 12), (before != after) & (before >= 12)
    assert is_end.any() and (before[is_end] // 2 == after[is_end] // 2).all()
    assert is_middle.any() and not features[rows, after, 3][is_middle].any()  # no known card


@pytest.mark.parametrize(
    "settings", [network("recurrent"), ("network.kind=tests.training.modules:Gru",)]
)
def test_a_memory_holds_one_seats_game_and_nothing_else(settings):
    learner = tiny_learner(*settings)
    moves = read_arrays(self_play("memory", 2), learner.inputs)
    seats = imitation._rows_by_seat(moves, np.random.default_rng(0))
    assert [len({*zip(moves.games[at], moves.seats[at], strict=True)}) for at in seats] == [1] * 6
    taught = imitation._logits(learner.actor, moves.observations, seats).detach()
    played, player = [], learner.export().network()
    for rows in seats:
        memory = player.blank_memory(1)
        for row in sorted(rows):
            logits, memory = player.step(moves.observations[[row]], None, memory)
            played.append(logits[0])
    np.testing.assert_allclose(taught, played, atol=1e-4)


def test_a_run_imitates_once_and_resumes_when_that_agent_is_gone(tmp_path, monkeypatch):
    model, calls = shutil.copy(SAMPLES / "training-v1" / "mlp.safetensors", tmp_path), []
    monkeypatch.setattr("trio_training.run.imitate", lambda _, spec: calls.append(spec))
    train(brief(("imitate", model)), tmp_path / "run")
    (tmp_path / "mlp.safetensors").unlink()
    assert train(out=tmp_path / "run", resume=True, steps=2 * ROLLOUT).progress.steps == 2 * ROLLOUT
    assert calls == [model]


def test_ppo_is_gentle_after_imitation():
    config = load_config("quick", ["imitate=bayes"])
    assert (config.ppo.learning_rate, config.shaping.per_trio) == (3e-4, 0)
    assert config.network == load_config("quick").network


def test_a_config_of_format_3_opens():
    config = load_config(SAMPLES / "config-v3.toml")
    assert (config.imitate, list(config.tables)) == ("memory", ["simple-3-top7-hand5-win2"])
