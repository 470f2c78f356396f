"""`trio-fit`, and the files that it writes."""

import pickle

import numpy as np
import pytest
import safetensors.numpy
import torch
from torch import nn

from tests.support.recorded import SAMPLE, played
from trio_env import (
    INPUTS,
    TABLES,
    BatchEnv,
    Game,
    Settings,
    belief,
    make_agent,
    sample_deals,
    win_probability,
)
from trio_env.knowledge.reading.reader import READER
from trio_env.knowledge.win_features import features_of
from trio_env.knowledge.winning import WIN_MODEL
from trio_env.policies.file import Policy, load_policy
from trio_env.records import GameRecord, read_arrays, self_play, write_records
from trio_training.fitting import reading, styles, winning
from trio_training.fitting.caution import Caution
from trio_training.fitting.command import main

SAMPLES = SAMPLE.parent
MODELS = {
    "win-probability": win_probability,
    "game-length": lambda view, path: win_probability(view, length_model=path),
    "reading": lambda view, path: belief(view, reading=path).hands[0, 3].tolist(),
}


@pytest.fixture(scope="module")
def view():
    return played("simple-4-teams").replay(20).view(1)


@pytest.fixture(scope="module")
def capped_view():
    return played("simple-4-teams", max_turns=12).replay(20).view(1)


def fit(model, out, *words):
    main([model, *map(str, words), "--epochs", "1", "--out", str(out)])
    return out


def torch_layers(kind):
    layers = nn.ModuleDict({name: nn.Linear(*size) for name, *size in kind.sizes})
    weights = safetensors.numpy.load_file(kind.shipped)
    layers.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return layers


def test_the_torch_twin_gives_the_same_chance_of_winning(view):
    logits = winning.logits_of(
        torch_layers(WIN_MODEL), *map(torch.tensor, features_of(view._record)), "sides"
    )
    chance = logits[0, :2].softmax(0)[(view.seat - view._record["public"]["turn_player"][0]) % 2]
    assert chance.item() == pytest.approx(win_probability(view), abs=1e-5)


def test_the_torch_twin_gives_the_same_hints_and_sees_nothing_of_later_moves():
    records = [played(table) for table in ("nana-2", "spicy-5", "simple-4-teams", "spicy-6-teams")]
    batch = reading.batch_from(records, np.random.default_rng(0))
    hints = reading.hints_in(torch_layers(READER), batch).detach().numpy()
    by_players = {record.settings.num_players: record for record in records}
    for seen, found, truth in zip(batch.views, hints, batch.truth, strict=True):
        public = seen["public"]
        game = by_players[public["rules"]["num_players"]].replay(public["moves_made"].sum())
        expected = READER.load().read_view(game.view(seen["seat"]))[0]
        np.testing.assert_allclose(found, expected, atol=1e-4)
        assert truth[0].tolist() == [game.hands[0].count(number) for number in range(1, 13)]


def test_the_traces_gradients_are_right():
    keep, add = (torch.rand(5, 2, 3, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert torch.autograd.gradcheck(reading._Traces.apply, (keep, add, np.array([0, 1, 0, 2, 3])))


def test_every_style_plays_and_the_default_fit_runs(tmp_path, view):
    rng, table = np.random.default_rng(0), Settings.from_name("simple-4-teams", 10)
    for make, _ in styles._STYLES:
        assert next(self_play(make(rng), 1, table)).result
    path = fit("reading", tmp_path / "model", "--games", 4, "--tables", "simple-4-teams")
    assert MODELS["reading"](view, path) != MODELS["reading"](view, False)


def test_conventions_differ_in_their_offers_and_leave_the_reveals_alone():
    batch, rng = BatchEnv(16, 4, teams=True), np.random.default_rng(0)
    batch.reset(seed=0)
    players = [styles.Convention("memory", rng) for _ in range(20)]
    offers = np.array([player.act_batch(batch.views()) for player in players])
    assert batch.views().action_mask[np.arange(16), offers].all()
    assert len(np.unique(offers, axis=0)) > 10
    for _ in range(4):
        batch.step(players[0].act_batch(batch.views()))
    views = batch.views()
    assert np.array_equal(players[0].act_batch(views), make_agent("memory").act_batch(views))


def test_a_fit_goes_on_from_a_reader_and_seats_further_agents(tmp_path, view, monkeypatch):
    monkeypatch.setattr(styles, "_GUESTS", 1)
    words = "--start", "reading-v1", "--also", "forgetful@0.7", "--tables", "simple-4-teams"
    path = fit("reading", tmp_path / "model", "--games", 4, *words)
    assert b'seats\\": {\\"forgetful@0.7\\": 16}' in path.read_bytes()
    new, old = READER.load(path).weights, READER.load("reading-v1").weights
    assert new.keys() - old.keys() == {"doubt.weight", "doubt.bias"}
    assert 0 < abs(new["copies.weight"] - old["copies.weight"]).max() < 0.01


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--start", "reading-v9"], "one of reading-v1, reading-v2"),
        (["--also", "bayse"], "did you mean 'bayes'"),
        (["bayes", "--also", "memory"], "adds to the default players"),
    ],
)
def test_a_bad_start_or_guest_is_refused(words, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        fit("reading", tmp_path / "model", "--games", 20, *words)
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_line_up_with_overconfident_hints_counts_more():
    caution, games = Caution(nn.Linear(2, 2)), [played("nana-2"), played("nana-3")]
    for _ in range(50):
        misled, calibrated = caution.weights(games, torch.tensor([1.0, -0.1]))
    assert misled > 2 * calibrated == 2


def test_caution_revives_style_units_that_have_sunk():
    layer, inputs = nn.Linear(4, 8), torch.eye(4)
    nn.init.constant_(layer.bias, -5)
    assert not (layer(inputs) > 0).any()
    Caution(layer)
    for _ in range(100):
        outputs = layer(inputs)
    assert (outputs > 0).any(0).all()


@pytest.mark.parametrize("model", MODELS)
def test_a_fit_on_agents_or_records_can_be_used_and_a_seed_repeats_it(model, capped_view, tmp_path):
    view = capped_view
    words = "bayes", "forgetful@0.2", "--games", 12, "--tables", "nana-2", "simple-4-teams"
    first, again = (fit(model, tmp_path / "new" / name, *words) for name in "ab")
    assert first.read_bytes() == again.read_bytes()
    before = MODELS[model](view, first)
    write_records(tmp_path / "games", [played("simple-4-teams")])
    fit(model, tmp_path / "c", "--records", tmp_path / "games").replace(first)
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
    policy = load_policy(SAMPLES / "training-v1" / "mlp.safetensors")
    policy = Policy(policy.description.model_copy(update={"tables": ("simple-3",)}), policy.weights)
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


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_fit(
    view, tmp_path, capsys, monkeypatch
):
    def fit_beside_another(*arguments):
        for name in ("model.st", "model-2.st"):
            (tmp_path / name).write_text("mine")
        return safetensors.numpy.load_file(WIN_MODEL.shipped)

    monkeypatch.setattr(winning, "fit", fit_beside_another)
    with pytest.raises(SystemExit):
        fit("win-probability", tmp_path / "model.st", "bayes", "--games", 16)
    assert f"The new file is {tmp_path / 'model-3.st'}" in capsys.readouterr().err
    assert {(tmp_path / name).read_text() for name in ("model.st", "model-2.st")} == {"mine"}
    assert win_probability(view, tmp_path / "model-3.st") == win_probability(view)


@pytest.mark.parametrize("model", MODELS)
def test_dropped_games_are_reported_and_their_tables_refused(model, capped_view, tmp_path, capsys):
    unplayed = GameRecord(capped_view.settings, played("simple-4-teams").deal, [])
    write_records(tmp_path / "games", [played("nana-2"), unplayed, unplayed])
    path = fit(model, tmp_path / "model", "--records", tmp_path / "games")
    said = capsys.readouterr().err
    assert "Fitted on 1 game" in said and "nana-2 (1)" in said and "Dropped 2 of the 3" in said
    MODELS[model](played("nana-2", max_turns=30).replay(3).view(), path)
    with pytest.raises(ValueError, match="fitted on nana-2, not on simple-4-teams"):
        MODELS[model](capped_view, path)


@pytest.mark.parametrize("model", MODELS)
def test_a_model_is_fitted_for_a_table_of_another_size(model, capped_view, tmp_path, capsys):
    table = Settings(3, top_number=6, hand_size=4)  # it has draws
    with pytest.raises(SystemExit):
        fit(model, tmp_path / "model", "--tables", table.name)
    assert "name the agents" in capsys.readouterr().err
    path = fit(model, tmp_path / "model", "bayes", "--games", 20, "--tables", "simple-3-top6-hand4")
    said = capsys.readouterr().err
    assert table.name in said and ("Dropped" in said) == (model == "win-probability")
    if model == "reading":  # each of the others needs the other beside it
        MODELS[model](Game(table, seed=0).view(), path)
    with pytest.raises(ValueError, match=f"fitted on {table.name}, not on simple-4-teams"):
        MODELS[model](capped_view, path)


def test_every_use_of_a_reader_is_refused_on_another_table():
    path, view = SAMPLES / "reading-v2.safetensors", Game("spicy-3", seed=0).view()
    inputs = pickle.loads(pickle.dumps(INPUTS["scorer-v2"].with_reader(path)))
    batch = BatchEnv(2, mode="spicy")
    batch.reset(seed=0)
    for use in (
        lambda: belief(view, exact=False, reading=path),
        lambda: sample_deals(view, reading=path),
        lambda: Game.sample(view, reading=path),
        lambda: batch.reset(view=view, reading=path),
        lambda: inputs.encode(view),
        lambda: inputs.encode(batch.views()),
        lambda: BatchEnv(2, mode="spicy", observation=inputs),
        lambda: read_arrays([played("nana-2"), played("spicy-3")], inputs),
    ):
        with pytest.raises(ValueError, match="not on spicy-3"):
            use()


def test_a_file_that_is_not_this_model_is_refused_by_name(view, tmp_path):
    weights, nan = safetensors.numpy.load_file(WIN_MODEL.shipped), np.full(6, np.nan, "f4")
    cases = {
        "cut off": WIN_MODEL.shipped.read_bytes()[:-9],
        "not made by trio-fit win": (SAMPLES / "training-v1" / "mlp.safetensors").read_bytes(),
        "its format is 9": WIN_MODEL.shipped.read_bytes().replace(b'n\\": 1', b'n\\": 9'),
        "its tables are not": WIN_MODEL.to_bytes(weights, ["poker"], {}),
        "float32 layers": WIN_MODEL.to_bytes(weights | {"sides.bias": np.zeros(6)}, TABLES, {}),
        "not finite": WIN_MODEL.to_bytes(weights | {"sides.bias": nan}, TABLES, {}),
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


def test_files_of_the_second_format_keep_their_values_and_tables(view):
    chances, reader = (SAMPLES / f"{kind.name}-v2.safetensors" for kind in (WIN_MODEL, READER))
    assert win_probability(view, chances) == pytest.approx(0.478815, abs=1e-5)
    assert belief(view, reading=reader).hands[0, 3, 4] == pytest.approx(0.570107, abs=2e-6)
    for model in WIN_MODEL.load(chances), READER.load(reader):
        assert set(model.tables) == {"simple-4-teams", "nana-2"}
