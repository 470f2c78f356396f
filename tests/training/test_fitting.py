"""`trio-fit`, and the files that it writes."""

import numpy as np
import pytest
import safetensors.numpy
import torch
from torch import nn

from tests.support.recorded import SAMPLE, played
from trio_env import Settings, belief, win_probability
from trio_env.knowledge.reading.reader import READER
from trio_env.knowledge.win_features import facts_of
from trio_env.knowledge.winning import WIN_MODEL
from trio_env.policies.file import Policy, load_policy
from trio_env.records import self_play
from trio_training.fitting import reading, styles, winning
from trio_training.fitting.command import main

SAMPLES = SAMPLE.parent
MODELS = {
    "win-probability": win_probability,
    "reading": lambda view, path: belief(view, reading=path).hands[0, 3].tolist(),
}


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


def test_the_torch_twin_gives_the_same_hints_and_sees_nothing_of_later_moves():
    records = [played(table) for table in ("nana-2", "spicy-5", "simple-4-teams", "spicy-6-teams")]
    lesson = reading.lesson_from(records, np.random.default_rng(0))
    hints = reading.hints_in(torch_layers(READER), lesson).detach().numpy()
    by_players = {record.settings.num_players: record for record in records}
    for seen, found, truth in zip(lesson.views, hints, lesson.truth, strict=True):
        public = seen["public"]
        game = by_players[public["rules"]["num_players"]].replay(public["moves_made"].sum())
        expected = READER.load().read_view(game.view(seen["seat"]))[0]
        np.testing.assert_allclose(found, expected, atol=1e-4)
        assert truth[0].tolist() == [game.hands[0].count(number) for number in range(1, 13)]


def test_the_traces_slopes_are_right():
    keep, add = (torch.rand(5, 2, 3, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(reading._Traces.apply, (keep, add, np.array([0, 1, 0, 2, 3])))


def test_every_style_plays_and_the_default_fit_runs(tmp_path, view):
    rng, table = np.random.default_rng(0), Settings.from_name("simple-4-teams", 10)
    for make, _ in styles._STYLES:
        assert next(self_play(make(rng), 1, table)).result
    path = fit("reading", tmp_path / "model", "--games", 4, "--tables", "nana-2")
    assert MODELS["reading"](view, path) != MODELS["reading"](view, False)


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
    description, weights, _ = load_policy(SAMPLES / "training-v1" / "mlp.safetensors")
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
        "float32 layers": WIN_MODEL.to_bytes(weights | {"sides.bias": np.zeros(6)}, {}),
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
    read = belief(view, reading=SAMPLES / "reading-v1.safetensors")
    assert read.hands[0, 3, 4] == pytest.approx(0.573165, abs=2e-6)
