import gc
import json
import random
import weakref

import numpy as np
import pytest
import torch
from stable_baselines3.common.utils import set_random_seed

from tests.training.support import (
    LEAGUE,
    ROLLOUT,
    TINY_FLAGS,
    assert_has_the_samples_keys,
    brief,
    contents,
    learn_one_rollout,
    network,
    tiny,
    tiny_learner,
)
from trio_env import Settings, make_agent
from trio_env.arena import evaluate
from trio_env.policies.agent import PolicyAgent
from trio_training import train
from trio_training.command import main
from trio_training.config_sources import load_config
from trio_training.curves import plot_curves
from trio_training.run import check_run
from trio_training.train import folder_for


def test_a_run_fills_its_folder_and_is_never_overwritten(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("trio_training.run.plot_curves", plot_curves)
    out = tmp_path / "première course"
    command = ["smoke", *TINY_FLAGS, "--out", str(out)]
    main(command)
    assert "against memory" in capsys.readouterr().out
    assert load_config(out / "config.toml") == tiny()
    assert make_agent(out).policy.description.steps == 4 * ROLLOUT
    assert (out / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((out / "versions.json").read_text())["seed"] == 0
    assert len(json.loads((out / "results.json").read_text())["curve"]) == 2
    assert_has_the_samples_keys(out / "versions.json")
    assert_has_the_samples_keys(out / "results.json")
    assert any((out / "tensorboard").iterdir())

    before = contents(out)
    for again, message in [
        ([], "add --resume"),
        (["--resume", "--seed", "1"], "settings for seed"),
        (["--resume", "--set", "ppo.epochs=2"], "settings for ppo.epochs"),
        (["--resume", "--steps", "200"], "has trained 512 steps already"),
    ]:
        with pytest.raises(SystemExit):
            main(command + again)
        assert message in capsys.readouterr().err
    assert contents(out) == before


def test_the_function_returns_its_agent_and_leaves_the_callers_state_alone(tmp_path, monkeypatch):
    def state():
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
        return torch.get_num_threads(), *generators

    monkeypatch.chdir(tmp_path)
    before = state()
    finished = train(brief().model_dump(), threads=3, network={"temperature": 0.5})
    np.testing.assert_equal(state(), before)
    assert finished.agent.startswith("runs")
    assert make_agent(finished.agent).temperature == 0.5
    assert finished.scores[0].mean_moves == evaluate(finished.agent, "memory", deals=4).mean_moves


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "policy.safetensors").write_text("mine")
    with pytest.raises(ValueError, match="not empty"):
        train(tiny(), tmp_path, resume=True)
    with pytest.raises(ValueError, match="holds no run to resume"):
        train(out=tmp_path, resume=True)
    with pytest.raises(ValueError, match="is a file"):
        train(tiny(), tmp_path / "policy.safetensors")


def test_a_run_on_a_table_of_another_size_gives_a_policy_for_that_table_alone(tmp_path):
    table = Settings(2, top_number=5, hand_size=5, trios_to_win=3)  # it has draws
    finished = train(brief(), tmp_path / "run", tables=[table, "easy"])
    names = [table.name, Settings.from_name("easy").name]
    assert [score.table for score in finished.scores] == names
    assert train(out=tmp_path / "run", resume=True, steps=256).progress.steps == 256
    with pytest.raises(ValueError, match="not for simple-3"):
        evaluate(finished.agent, "memory", deals=1)
    for setting in ("opponents=champion", "network.observation=scorer-v2"):
        with pytest.raises(ValueError, match=table.name):
            train(brief(setting), tmp_path / "refused", tables=table)
    assert not (tmp_path / "refused").exists()


def test_training_improves_a_policy():
    settings = "games=64, rollout_steps=8, batch_size=256, epochs=2, learning_rate=0.02"
    learner = tiny_learner("steps=8192", "network.width=16", f"ppo={{{settings}}}")
    before = evaluate(PolicyAgent(learner.export()), "memory", deals=100)
    while learner.steps < learner.config.steps:
        learn_one_rollout(learner)
    after = evaluate(PolicyAgent(learner.export()), "memory", deals=100)
    assert after.ci95[0] > before.ci95[1] + 0.1


def test_the_seed_decides_the_weights_and_the_saved_temperature_does_not():
    def weights(*overrides):
        learner = tiny_learner("opponents=self", *overrides)
        learn_one_rollout(learner)
        return learner.export().weights["context.weight"].tolist()

    assert weights() == weights("network.temperature=0") != weights("seed=1")


@pytest.mark.parametrize("setting", ["ppo.vf_coef=0", "ppo.max_grad_norm=1e-4"])
def test_the_loss_and_the_clipping_follow_their_settings(setting):
    usual, other = tiny_learner(), tiny_learner(setting)
    for learner in (usual, other):
        set_random_seed(0)
        learn_one_rollout(learner)
    assert not usual.actor.context.weight.allclose(other.actor.context.weight, atol=1e-4)


def test_seeds_resumes_and_workers_share_no_deals():
    def first_deals(*overrides, **arguments):
        learner = tiny_learner("network.critic_sees_state=true", *overrides, **arguments)
        return {cards.tobytes() for cards in learner.env.reset()["hidden_cards"]}

    second_worker = first_deals("workers=2", worker=1)
    others = first_deals("seed=1"), first_deals(steps=ROLLOUT), second_worker
    assert len(first_deals().union(*others)) == 3 * 16 + 8


@pytest.mark.parametrize("kind", ["scorer", "recurrent"])
def test_old_observations_are_freed_without_the_garbage_collector(kind):
    learner = tiny_learner(*network(kind), *LEAGUE)
    gc.disable()
    try:
        learn_one_rollout(learner)
        last = weakref.ref(learner.model._last_obs["observation"])
        learn_one_rollout(learner)
        assert last() is None
    finally:
        gc.enable()


def test_validation_and_final_scores_are_played_with_the_partners(tmp_path):
    evaluation = {"against": "random", "deals": 20, "final_against": ["random"], "final_deals": 20}
    config = brief("tables=simple-4-teams", "partner={self=1, memory=3}", "max_turns=40")
    finished = train(config, tmp_path, evaluation=evaluation)
    alone, helped = finished.scores
    assert (alone.partner, helped.partner) == (None, "memory")
    assert helped.win_rate > 0.9
    assert 1.3 < finished.progress.curve[0].times_fair_share < 1.8  # near 3/4 of 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["partner=bayes"], "partner has no effect"),
        (["league.pool_size=2"], r"\[league\] has no effect"),
        (["opponents=snapshots"], "the run ends before league.snapshot_every"),
        (["shaping={fades_by=1}"], "shaping.fades_by has no effect"),
    ],
)
def test_a_setting_without_effect_is_pointed_out(tmp_path, overrides, message):
    with pytest.warns(UserWarning, match=message):
        check_run(brief(*overrides), tmp_path, resume=False)


def test_runs_that_start_together_get_folders_of_their_own():
    assert len({folder_for(None, "quick", resume=False) for _ in range(3)}) == 3


def test_a_run_that_diverges_saves_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"diverged.*not finite"):
        train(brief("ppo.entropy=1e300"), tmp_path)
    assert not list(tmp_path.glob("*.safetensors"))
