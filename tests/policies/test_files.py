import contextlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import trio_env
from trio_env import TABLES, Game, make_agent
from trio_env.policies.file import load_policy

SAMPLES = Path(__file__).parents[1] / "samples" / "training-v1"
USERS = SAMPLES.with_name("training-v2") / "user-network.safetensors"
KINDS = ("scorer", "mlp", "recurrent")


def first_probabilities(agent, table="spicy-4-teams"):
    """What the agent would do at seat 0's moves, while the first legal action is played."""
    game, rows = Game(TABLES[table], seed=3), []
    while len(rows) < 8:
        if game.player == 0:
            rows.append(agent.probabilities(game.view()))
        game.step(game.legal_actions[len(game.moves) * 5 % len(game.legal_actions)])
    return np.array(rows)


def altered(tmp_path, weights=None, **changes):
    policy, path = load_policy(SAMPLES / "mlp.safetensors"), tmp_path / "altered.safetensors"
    description = json.dumps(policy.description.model_dump(exclude={"inputs"}) | changes)
    safetensors.numpy.save_file(weights or policy.weights, path, {"trio_policy": description})
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_policies_of_format_1_play_as_they_did(kind):
    expected = json.loads((SAMPLES / "probabilities.json").read_text())[kind]
    found = first_probabilities(make_agent(SAMPLES / f"{kind}.safetensors"))
    np.testing.assert_allclose(found, expected, atol=2e-4)


@pytest.mark.parametrize("name", ["run", "user-network"])
def test_policies_of_format_2_play_as_they_did(name):
    spec = USERS.with_name(name)
    if name == "user-network":
        pytest.importorskip("torch")
        spec = f"{USERS}@network=tests.training.modules:plain"
    expected = json.loads(USERS.with_name("probabilities.json").read_text())[name]
    np.testing.assert_allclose(first_probabilities(make_agent(spec)), expected, atol=2e-4)


def test_a_policy_of_format_3_plays_as_it_did():
    folder = SAMPLES.with_name("training-v3")
    expected = json.loads((folder / "probabilities.json").read_text())
    np.testing.assert_allclose(first_probabilities(make_agent(folder / "run")), expected, atol=2e-4)


def test_a_file_alone_never_imports_the_network_that_it_names(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    path = altered(tmp_path, network="trap:make")
    for spec in (path, f"{path}@network=mlp", f"{path}@any_table=true"):
        with pytest.raises(ValueError, match=r"has no graph.*safetensors@network=trap:make"):
            make_agent(spec)
    with pytest.raises(ValueError, match="elsewhere:make"):
        make_agent(f"{path}@network=elsewhere:make")
    assert not (tmp_path / "ran").exists()


def test_a_built_in_network_is_not_swapped_for_a_users():
    with pytest.raises(ValueError, match="its network is the built-in 'mlp'"):
        make_agent(SAMPLES / "mlp.safetensors", network="mine:make")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env_version": "trio_v1"}, "trained on trio_v1"),
        ({"observation": "table"}, "not for the 'table' level"),
        ({"format_version": 4}, "format_version"),
        ({"network": "tree"}, "the network must be one of"),
        ({"network": "scorer", "observation": "belief"}, "weights are incomplete"),
        ({"weights": {"first.weight": np.full(3, np.nan, "f4")}}, "not finite"),
        ({"weights": {"first.weight": np.zeros(3)}}, "not float32"),
    ],
)
def test_a_policy_for_something_else_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(ValueError, match=f"altered.safetensors.*{message}"):
        make_agent(altered(tmp_path, **changes))


def test_a_policy_plays_a_table_that_it_was_not_trained_on_only_on_request(tmp_path):
    path, view = altered(tmp_path, tables=["simple-3"]), Game(TABLES["spicy-3"], seed=0).view()
    with pytest.raises(ValueError, match=r"trained for simple-3, not for spicy-3.*@any_table=true"):
        make_agent(path).act(view)
    assert make_agent(f"{path}@any_table=true").act(view) in view.legal_actions


def test_pickles_and_missing_cut_off_or_huge_files_are_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = tmp_path / "policy.safetensors"
    with pytest.raises(ValueError, match="No such file"):
        make_agent(path)
    for content in (pickle.dumps(Trap()), (SAMPLES / "mlp.safetensors").read_bytes()[:-1]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut off, or not a safetensors file"):
            make_agent(path)
    assert not (tmp_path / "ran").exists()
    with path.open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(ValueError, match="limit of 256 MB"):
        make_agent(path)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.sampled_from(KINDS),
    st.integers(0, 2000),
    st.text('0189,[]"F', min_size=1, max_size=2).map(str.encode)
    | st.binary(min_size=1, max_size=4),
)
def test_a_mangled_policy_plays_legally_or_raises_a_value_error(tmp_path_factory, kind, at, junk):
    original, path = (SAMPLES / f"{kind}.safetensors").read_bytes(), tmp_path_factory.getbasetemp()
    (path / "policy.safetensors").write_bytes(original[:at] + junk + original[at + len(junk) :])
    view = Game(seed=0).view()
    with contextlib.suppress(ValueError):
        assert make_agent(path).act(view) in view.legal_actions


def test_the_champion_is_small_and_plays_every_table_without_torch():
    weights = Path(trio_env.__file__).parent / "policies" / "weights"
    assert sum(path.stat().st_size for path in weights.iterdir()) < 2_000_000
    script = """
import sys
from trio_env import TABLES, Game, make_agent
champion = make_agent("champion", 0)
for table in TABLES.values():
    game = Game(table, seed=0)
    while not game.over:
        game.step(champion.act(game.view()))
    assert max(game.payoffs) == 1
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
