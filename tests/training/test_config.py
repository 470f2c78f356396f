import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.training.modules import plain
from trio_env import TABLES, Mixture
from trio_env.agents.memory import MemoryBot
from trio_training.command import main
from trio_training.config import Config
from trio_training.config_sources import bundled_configs, load_config, overrides_of

CLEAN = (
    "# Élan\nsteps = 1e6\n\n[ppo]\nlearning_rate = 3e-4\n\n[league]\nsnapshot_every = 1_000_000\n"
)


def saved(tmp_path, content):
    path = tmp_path / "réglages.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("name", bundled_configs())
def test_bundled_configs_load(name):
    assert load_config(name) != Config()
    assert not list(load_config(name).idle_settings())


@pytest.mark.parametrize("text", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n\r\n")])
def test_numbers_mean_what_they_say_however_the_file_was_saved(tmp_path, text):
    config = load_config(saved(tmp_path, text))
    assert (config.steps, config.league.snapshot_every) == (1_000_000, 1_000_000)
    assert config.ppo.learning_rate == 0.0003


def test_overrides_win_and_all_stands_for_every_table():
    config = load_config("smoke", ["steps=2.5e5", "ppo.epochs=3", "tables={all=1, nana-2=4}"])
    assert (config.steps, config.ppo.epochs, config.ppo.games) == (250_000, 3, 128)
    assert config.tables == dict.fromkeys(TABLES, 1) | {"nana-2": 4}


def test_settings_from_python_replace_single_keys_and_may_be_of_pythons_types():
    settings = {"seed": np.int64(3), "ppo": {"epochs": 3}, "opponents": (Path("a"), "bayes")}
    config = load_config("smoke", overrides_of(settings))
    assert (config.seed, config.ppo.epochs, config.ppo.games) == (3, 3, 128)
    assert list(config.opponents) == [str(Path("a").absolute()), "bayes"]


def test_sb3s_names_mean_the_same_settings(tmp_path):
    text = "total_timesteps = 1e5\n[ppo]\nn_envs = 8\nn_steps = 128\nn_epochs = 3\nent_coef = 0.5\n"
    ours = {"games": 8, "rollout_steps": 128, "epochs": 3, "entropy": 0.5}
    assert load_config(saved(tmp_path, text)) == load_config({"steps": 100_000, "ppo": ours})
    assert load_config(saved(tmp_path, text), ["ppo.games=16"]).ppo.games == 16
    assert load_config("smoke", ["ppo.n_envs=16"]).ppo.games == 16
    assert load_config("smoke", ["ppo={n_envs=32}"]).ppo.games == 32
    assert load_config({"init": "champion", "ppo": {"ent_coef": 0.5}}).ppo.entropy == 0.5


@pytest.mark.parametrize(
    ("source", "overrides"),
    [
        ({"ppo": {"n_envs": 32, "games": 32}}, []),
        ("smoke", ["ppo.games=32", "ppo.n_envs=64"]),
        ("smoke", ["ppo={games=32, n_envs=64}"]),
    ],
)
def test_a_setting_may_not_have_both_its_names(source, overrides):
    with pytest.raises(ValueError, match=r"ppo\.n_envs and ppo\.games are the same setting"):
        load_config(source, overrides)


def test_a_function_or_a_class_stands_for_its_spec_and_an_object_is_refused():
    config = load_config({"network": {"kind": plain}, "opponents": [MemoryBot]})
    assert config.network.kind == "tests.training.modules:plain"
    assert list(config.opponents) == ["trio_env.agents.memory:MemoryBot"]
    mixed = load_config({"opponents": Mixture({MemoryBot: 1, "bayes": 3})})
    assert list(mixed.opponents) == ["mixture@trio_env.agents.memory:MemoryBot=1,bayes=3"]
    with pytest.raises(ValueError, match="cannot hold a MemoryBot object"):
        load_config({"opponents": MemoryBot()})
    with pytest.raises(ValueError, match="define it at the top of a module"):
        load_config({"network": {"kind": lambda size: None}})


def test_a_file_with_a_bundled_name_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("smoke").write_text("steps = 7")
    with pytest.warns(UserWarning, match=r"write \./smoke"):
        assert load_config("smoke").steps != load_config("./smoke").steps == 7


def test_a_network_too_large_to_load_again_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("trio_env.policies.file.MAX_POLICY_BYTES", 2 * 2**20)
    with pytest.raises(SystemExit, match="1"):
        main(["smoke", "--set", "network.width=512", "--out", str(tmp_path / "run")])
    assert "too large to load again" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("ppo.learning_rat=1", "ppo: unknown key 'learning_rat' (did you mean 'learning_rate'?)"),
        ("n_envs=8", "unknown key 'n_envs' (did you mean 'ppo.n_envs'?)"),
        ("tables=simple-7", "table must be one of 'simple-3'"),
        ("steps=1.5", "steps: Input should be a valid integer"),
        ("steps=true", "steps: Input should be a valid integer"),
        ("ppo.entropy=nan", "ppo.entropy: Input should be a finite number"),
        ("ppo.games=1e9", "past the limit"),
        ("ppo.batch_size=1000", "batch_size must divide"),
        (
            "network.observation=table",
            "observation for the network 'scorer' must be one of 'belief'",
        ),
        ("version=4", "version: Input should be 1, 2 or 3"),
        ("imitate=nobody", "imitate: unknown agent 'nobody'"),
        ('imitate=""', "imitate: String should have at least 1 character"),
        ("tables=['simple-3', 'simple-3-top12']", "two of these names are for one table"),
        ("steps.x=1", "'steps' is not a section"),
        ("steps", "an override looks like"),
        ("opponents=bays", "unknown agent 'bays' (did you mean 'bayes'?)"),
        ("evaluation.final_against=['nobody']", "final_against: unknown agent 'nobody'"),
        ("partner={self=1, nobody=1}", "partner: unknown agent 'nobody'"),
        ("evaluation.final_deals=1e9", "evaluation.final_deals is past the limit"),
        ("evaluation.deals=1e9", "evaluation.deals is past the limit"),
        ("shaping.per_trio=1e300", "shaping.per_trio: Input should be less than"),
        ("network.kind=tree", "the network must be one of 'scorer'"),
        ("device=cuda:99", "device = 'cuda:99' is not available"),
        ("device=gpu", "device = 'gpu' is not available"),
        ("device=meta", "device = 'meta' is not available"),
        ("init=bayes", "init = 'bayes': it has no weights"),
        ("init=nowhere", "init = 'nowhere': unknown agent"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(tmp_path, capsys, override, message):
    with pytest.raises(SystemExit, match="1"):
        main(["smoke", "--set", override, "--out", str(tmp_path / "run")])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        (b"steps = \n", "line 1"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * (2**20 + 1), "limit of 1 MB"),
        (b"\r\n", "holds no settings"),
    ],
    ids=["utf-16", "syntax", "nesting", "size", "empty"],
)
def test_unreadable_files_say_why(tmp_path, content, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load_config(saved(tmp_path, content))


def test_an_unknown_name_lists_the_bundled_ones():
    with pytest.raises(ValueError, match=r"quick.*smoke"):
        load_config("quik")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.integers(0, 800),
    st.integers(0, 12),
    st.text('=[]{}".,-e019 \ntrue').map(str.encode) | st.binary(),
)
def test_a_mangled_config_loads_or_raises_a_value_error(tmp_path_factory, at, cut, inserted):
    original = bundled_configs()["champion"].read_bytes()
    path = saved(tmp_path_factory.getbasetemp(), original[:at] + inserted + original[at + cut :])
    with contextlib.suppress(ValueError):
        assert load_config(path).steps >= 1
