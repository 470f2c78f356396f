"""`trio-fit`, and the files that it writes."""

import numpy as np
import pytest
import safetensors.numpy
import torch
from torch import nn

from tests.viewer.support import SAMPLE, played
from trio_env import win_probability
from trio_env.knowledge.standing import facts_of
from trio_env.knowledge.winning import WIN_MODEL
from trio_env.policies.file import Policy, load_policy
from trio_training.fitting import winning
from trio_training.fitting.command import main

SAMPLES = SAMPLE.parent
MODELS = {"win-probability": lambda view, path: win_probability(view, path)}


@pytest.fixture(scope="module")
def view():
    return played("simple-4-teams").replay(20).view(1)


def fit(model, out, *words):
    main([model, *map(str, words), "--epochs", "1", "--out", str(out)])
    return out


def torch_layers(kind):
    layers = nn.ModuleDict({name: nn.Linear(*size) for name, *size in kind.sizes})
    weights = safetensors.numpy.load_file(kind.shipped)
    layers.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return layers


def test_the_torch_twin_gives_the_same_chance_of_winning(view):
    logits = winning.side_logits(
        torch_layers(WIN_MODEL), *map(torch.tensor, facts_of(view._record))
    )
    chance = logits[0, :2].softmax(0)[(view.seat - view._record["public"]["turn_player"][0]) % 2]
    assert chance.item() == pytest.approx(win_probability(view), abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_a_fit_on_agents_or_records_can_be_used_and_a_seed_repeats_it(model, view, tmp_path):
    words = "bayes", "forgetful@0.2", "--games", 12, "--tables", "nana-2", "simple-4-teams"
    first, again = (fit(model, tmp_path / "new" / name, *words) for name in "ab")
    assert first.read_bytes() == again.read_bytes()
    before = MODELS[model](view, first)
    fit(model, tmp_path / "c", "--records", SAMPLE).replace(first)
    assert before != MODELS[model](view, str(first))
    assert before == MODELS[model](view, again)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bayse"], "did you mean 'bayes'"),
        (["bayes", "--records", SAMPLE], "not both"),
        (["--games", 0], "--games must be"),
        (["--records", "absent.jsonl"], "absent.jsonl: No such file"),
        (["--records", SAMPLES / "results-v1.json"], "line 1"),
        (["--records", SAMPLE, "--tables", "spicy-6"], "no games on these tables"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_file(words, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        fit("win-probability", tmp_path / "model", "--games", 20, *words)
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_agent_for_other_tables_is_refused_before_any_game(tmp_path, capsys):
    description, weights = load_policy(SAMPLES / "training-v1" / "mlp.safetensors")
    policy = Policy(description.model_copy(update={"tables": ("simple-3",)}), weights)
    (tmp_path / "p.safetensors").write_bytes(policy.to_bytes())
    with pytest.raises(SystemExit):
        fit("win-probability", tmp_path / "model", tmp_path / "p.safetensors", "--games", 1)
    assert "name them with --tables" in capsys.readouterr().err


def test_no_file_is_overwritten(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(SystemExit):
        fit("win-probability", tmp_path / "notes")
    assert "exists already" in capsys.readouterr().err
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_file_that_is_not_this_model_is_refused_by_name(view, tmp_path):
    weights = safetensors.numpy.load_file(WIN_MODEL.shipped)
    cases = {
        "cut off": WIN_MODEL.shipped.read_bytes()[:-9],
        "not made by trio-fit win": (SAMPLES / "training-v1" / "mlp.safetensors").read_bytes(),
        "its format is 9": WIN_MODEL._replace(version=9).to_bytes(weights, {}),
        "not this model's": WIN_MODEL.to_bytes(weights | {"sides.bias": np.zeros(6)}, {}),
        "not finite": WIN_MODEL.to_bytes(weights | {"sides.bias": np.full(6, np.nan, "f4")}, {}),
    }
    for number, (message, content) in enumerate(cases.items()):
        (tmp_path / f"model{number}").write_bytes(content)
        with pytest.raises(ValueError, match=f"model{number}'.*{message}"):
            win_probability(view, tmp_path / f"model{number}")
    for path, message in (
        (tmp_path / "absent", "No such file|cannot find"),
        (tmp_path, "not a file"),
    ):
        with pytest.raises(ValueError, match=message):
            win_probability(view, path)


def test_files_of_the_first_format_keep_their_values(view):
    assert win_probability(view, SAMPLES / "win-probability-v1.safetensors") == pytest.approx(
        0.47514, abs=1e-5
    )
