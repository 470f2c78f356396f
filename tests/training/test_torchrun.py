"""With a thread for each of torchrun's processes. test_machines.py has the real thing."""

import contextlib
import shutil
import threading

import pytest

from tests.training import modules
from tests.training.support import ROLLOUT, SAMPLES, brief, contents, on_threads, saved_steps
from trio_training import exploit, sweep, torchrun, train, workers

here = threading.local()


@pytest.fixture(autouse=True)
def under_torchrun(monkeypatch):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "test")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "1")
    monkeypatch.setattr(torchrun, "_join", lambda: here.group)
    monkeypatch.setattr(workers, "tuned_for_training", contextlib.nullcontext)


def machine(*arguments, **keywords):
    def member(group):
        here.group = group
        return train(*arguments, **keywords)

    return member


class Local:
    def act(self, view):
        return view.legal_actions[-here.group.rank]


class Failing:
    def act(self, view):
        if here.group.rank and view.settings.max_turns == 300:  # only once it trains
            raise RuntimeError("only over there")
        return view.legal_actions[0]


def local_network(size):
    module = modules.plain(size)
    if here.group.rank:
        module[1] = modules.nn.ReLU()
    return module


def test_one_machine_writes_and_the_others_need_none_of_its_files(tmp_path):
    rival = shutil.copy(SAMPLES / "training-v1" / "mlp.safetensors", tmp_path)
    config = brief(("opponents", rival))

    def remove_rival(_):
        (tmp_path / "mlp.safetensors").unlink(missing_ok=True)

    first, second = on_threads(*(machine(config, tmp_path / n, report=remove_rival) for n in "ab"))
    assert first == second and saved_steps(tmp_path / "a") == first.progress.steps == ROLLOUT
    assert not (tmp_path / "b").exists()


def test_the_machine_with_the_latest_checkpoint_leads_a_resume(tmp_path):
    run = shutil.copytree(SAMPLES / "training-v2" / "run", tmp_path / "c")
    shutil.copy(run / "config.toml", (tmp_path / "b").mkdir() or tmp_path / "b")
    before = contents(tmp_path / "b")
    results = on_threads(*(machine(out=tmp_path / name, resume=True) for name in "abc"))
    assert [one.progress.steps for one in results] == [saved_steps(run)] * 3 == [4 * ROLLOUT] * 3
    assert not (tmp_path / "a").exists() and contents(tmp_path / "b") == before


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["opponents=nobody"], "unknown agent 'nobody'"),
        ([f"opponents=mixture@{__name__}:Local=1"], "Local plays differently on two"),
        ([f"network.kind={__name__}:local_network"], "local_network plays differently on two"),
    ],
)
def test_all_machines_end_with_the_cause_before_anything_is_written(tmp_path, overrides, message):
    for error in on_threads(*[machine(brief(*overrides), tmp_path / "run")] * 2):
        assert isinstance(error, ValueError) and message in str(error)
    assert not any(tmp_path.iterdir())


def test_a_failure_on_another_machine_reaches_the_writer(tmp_path):
    error, _ = on_threads(*[machine(brief(f"opponents={__name__}:Failing"), tmp_path)] * 2)
    assert "only over there" in str(error) and "rank 1" in error.__notes__[0]


def test_machines_with_different_settings_are_refused(tmp_path):
    for error in on_threads(*(machine(brief(), tmp_path, seed=seed) for seed in (0, 1))):
        assert "different configs or flags" in str(error)


@pytest.mark.parametrize("command", [exploit, sweep])
def test_the_other_commands_refuse_torchrun(command, capsys):
    with pytest.raises(SystemExit, match="1"):
        command.main(["smoke"])
    assert "only trio-train runs under torchrun" in capsys.readouterr().err
