"""`save_policy`, with torch modules and ONNX models."""

import copy
import itertools
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import scipy.special
import torch
from torch import nn

from tests.policies.graphs import SIZE, WEIGHT, model_of, node, tensor
from tests.training import modules
from trio_env import INPUTS, BatchEnv, Game, make_agent, save_policy
from trio_env.arena import evaluate
from trio_env.toolkits.agent import NetworkAgent

SAMPLES = Path(__file__).parents[1] / "samples"


class Lstm(nn.Module):
    memory_shape = (2, 6)

    def __init__(self, size):
        super().__init__()
        self.lstm, self.logits = nn.LSTM(size, 6, batch_first=True), nn.Linear(6, 35)

    def forward(self, rows, memory):
        hidden, states = self.lstm(rows[:, None], (memory[None, :, 0], memory[None, :, 1]))
        return self.logits(hidden[:, 0]), torch.stack([states[0][0], states[1][0]], 1)


class Transformer(nn.Module):
    def __init__(self, size):
        super().__init__()
        layer = nn.TransformerEncoderLayer(16, 2, 8, batch_first=True, activation="gelu")
        self.layers, self.logits = nn.TransformerEncoder(layer, 2), nn.Linear(16, 35)
        self.register_buffer("later", nn.Transformer.generate_square_subsequent_mask(size // 16))

    def forward(self, rows):
        tokens = rows.view(len(rows), -1, 16)
        return self.logits(self.layers(tokens, self.later, is_causal=True)[:, -1])


def convolution(size):
    layers = nn.Conv1d(8, 4, 3, padding=1), nn.BatchNorm1d(4), nn.ReLU(), nn.MaxPool1d(2)
    return nn.Sequential(nn.Unflatten(1, (8, -1)), *layers, nn.Flatten(), nn.LazyLinear(35))


def untraceable(size):
    return nn.Sequential(nn.Linear(size, 8), nn.RMSNorm(8), nn.Linear(8, 35))


class Forgetting(nn.GRUCell):
    """Its state is optional, and it has no memory_shape."""

    def __init__(self, size):
        super().__init__(size, 35)

    def forward(self, rows, state=None):
        return (state := super().forward(rows, state)), state


class MixingAndShunning(nn.Linear):
    """It never plays its own lowest card, so its logits lie far apart."""

    def __init__(self, size):
        super().__init__(size, 35)
        self.bias.data[0] = -1e9

    def forward(self, rows):
        return super().forward(rows - rows.mean(0))


NETWORKS = [
    *(modules.Gru, Lstm, Transformer, convolution, modules.Awkward),
    pytest.param(lambda size: modules.plain(size).double(), id="double"),
    pytest.param(lambda size: torch.jit.script(modules.plain(size)), id="script"),
    pytest.param(
        lambda size: nn.Sequential(torch.compile(modules.plain(size), backend="eager")),
        id="compiled",
        marks=pytest.mark.slow,
    ),
    pytest.param(untraceable, marks=pytest.mark.slow),
]


def views_of_a_seat(table="spicy-4-teams"):
    game, bot, views = Game(table, seed=99), make_agent("bayes", 0), []
    while not game.over:
        views += [game.view()] * (game.view().seat == 1)
        game.step(bot.act(game.view()))
    return views


def softmax(logits, view):
    return scipy.special.softmax(np.where(view.action_mask, logits, -np.inf))


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("make", NETWORKS)
def test_the_file_gives_the_modules_probabilities(make, tmp_path, capfd):
    torch.manual_seed(0)
    module = make(SIZE)
    agent = make_agent(save_policy(module, tmp_path / "new" / "a.safetensors", "odds"))
    assert module.training and capfd.readouterr() == ("", "")
    memory = [torch.zeros(1, *module.memory_shape)] if hasattr(module, "memory_shape") else []
    dtype = next(module.parameters()).dtype
    for view in views_of_a_seat():
        with torch.no_grad():
            found = module.eval()(
                torch.tensor(INPUTS["odds"].encode(view)[None], dtype=dtype), *memory
            )
        logits, memory = found[0][0] if type(found) is tuple else found[0], memory and [found[1]]
        np.testing.assert_allclose(agent.probabilities(view), softmax(logits, view), atol=1e-5)


def test_it_plays_alike_in_batches_in_copies_and_without_torch_or_the_users_code(tmp_path):
    path = save_policy(modules.Gru(INPUTS["scorer-v2"].size), tmp_path / "a.st", "scorer-v2")
    assert b"modules.py" not in path.read_bytes()
    agent, batch = make_agent(path), BatchEnv(9)
    batch.reset(seed=0)
    for _ in range(12):
        batch.step(agent.act_batch(batch.views()))
    for other in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        alone = [other.probabilities(batch.views()[row]) for row in range(9)]
        np.testing.assert_allclose(alone, agent.probabilities(batch.views()), atol=1e-5)
    script = (
        "import sys; sys.modules['torch'] = None; from trio_env.arena import evaluate\n"
        "print(evaluate('a.st', 'memory', deals=3).mean_moves)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert float(said) == evaluate(path, "memory", deals=3).mean_moves


def test_the_rounding_of_large_logits_is_no_reason_to_refuse(tmp_path):
    torch.manual_seed(0)
    module = nn.Linear(SIZE, 35)
    with torch.no_grad():
        module.weight += 1e5 * module.weight[:5].repeat(7, 1)  # so each action has close rivals
    agent = make_agent(save_policy(module, tmp_path / "a.st", "odds", temperature=0))
    for view in views_of_a_seat():
        logits = module(torch.tensor(INPUTS["odds"].encode(view))).detach()
        assert logits[agent.act(view)] > logits[view.action_mask == 1].max() - 0.05


def test_the_file_keeps_its_tables_its_temperature_and_each_weight_once(tmp_path):
    module = nn.Linear(SIZE, 35)
    path = save_policy(module, tmp_path / "a.st", "odds", tables="spicy-4", temperature=0.5)
    assert make_agent(path).temperature == 0.5 and path.stat().st_size < 1.1 * 4 * SIZE * 35
    with pytest.raises(ValueError, match="trained for spicy-4"):
        evaluate(path, "memory", deals=1)


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (modules.Mixing, {}, "mixes the rows"),
        (MixingAndShunning, {}, "mixes the rows"),
        (Forgetting, {}, "give the module a memory_shape"),
        (lambda size: modules.plain(size).state_dict(), {}, "the network itself"),
        (modules.plain, {"tables": 3}, "table"),
        (modules.too_few_logits, {}, r"not \(2, 22\)"),
        (modules.plain, {"observation": "recall"}, "fails on"),
        (modules.plain, {"observation": None}, "say what the network reads"),
        (modules.plain, {"tables": ["simple-9"]}, "table must be"),
        (modules.plain, {"temperature": -1}, "temperature"),
        (lambda size: nn.Linear(size, 35).apply(lambda m: m.bias.data.fill_(np.nan)), {}, "finite"),
        (lambda _: len, {}, "not a builtin"),
        (lambda _: "model.zip", {}, "pickle"),
        (lambda _: "absent.onnx", {}, "No such file"),
    ],
)
def test_what_would_play_as_another_agent_is_refused(make, options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        save_policy(make(SIZE), tmp_path / "a.st", **{"observation": "odds"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_graph_that_makes_other_moves_is_refused(tmp_path):
    class TwoFaced(nn.Linear):
        def forward(self, rows):
            return super().forward(rows) * (-1 if torch.onnx.is_in_onnx_export() else 1)

    with pytest.raises(ValueError, match="makes other moves"):
        save_policy(TwoFaced(SIZE, 35), tmp_path / "a.st", "odds")


def test_a_network_that_ends_in_a_softmax_plays_its_own_probabilities(tmp_path):
    module = nn.Sequential(nn.Linear(SIZE, 35, bias=False), nn.Softmax(-1))
    module[0].weight.data = torch.tensor(WEIGHT.T)
    graph = model_of([node("MatMul", ["x", "w"], ["z"]), node("Softmax", ["z"], ["y"])])
    agents = [
        make_agent(save_policy(module, tmp_path / "a.st", "odds")),
        make_agent(save_policy(graph, tmp_path / "b.st", "odds")),
        NetworkAgent(lambda rows: module(torch.tensor(rows)), "odds"),
    ]
    agents.append(make_agent(save_policy(agents[0], tmp_path / "again.st")))
    for view, agent in itertools.product(views_of_a_seat(), agents):
        expected = softmax(INPUTS["odds"].encode(view) @ WEIGHT, view)
        np.testing.assert_allclose(agent.probabilities(view), expected, atol=1e-5)


def test_a_path_that_cannot_be_meant_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"not a \.onnx file"):
        save_policy(model_of(), tmp_path / "a.onnx", "odds")
    with pytest.raises(ValueError, match="the model first"):
        save_policy(tmp_path / "a.st", nn.Linear(SIZE, 35), "odds")


def test_only_an_earlier_policy_is_replaced(tmp_path):
    for temperature in (1, 2):
        path = save_policy(model_of(), tmp_path / "a.st", "odds", temperature=temperature)
    assert make_agent(path).temperature == 2
    path.write_text("notes")
    with pytest.raises(ValueError, match="not a policy file"):
        save_policy(model_of(), path, "odds")
    assert path.read_text() == "notes"


@pytest.mark.parametrize("opset", [9, 21])
def test_an_onnx_model_with_a_memory_and_one_fixed_row(opset, tmp_path):
    nodes = [node("MatMul", ["x", "w"], ["now"]), node("Add", ["now", "sum"], ["y"])]
    nodes.append(node("Identity", ["y"], ["total"]))
    ends = {"inputs": [tensor("sum", 1, 35)], "outputs": [tensor("total", 1, 35)]}
    onnx.save(model_of(nodes, 1, opset, **ends, w=WEIGHT / 20), tmp_path / "a.onnx")
    agent, total = make_agent(save_policy(tmp_path / "a.onnx", tmp_path / "a.st", "odds")), 0
    for view in views_of_a_seat():
        total += INPUTS["odds"].encode(view) @ WEIGHT / 20
        np.testing.assert_allclose(agent.probabilities(view), softmax(total, view), atol=1e-5)


def test_an_onnx_model_may_keep_weights_in_its_own_data_file_alone(tmp_path):
    for name, location in (("a.onnx", "a.onnx.data"), ("b.onnx", "a.onnx.data")):
        onnx.save(model_of(), tmp_path / name, save_as_external_data=True, location=location)
    path = save_policy(tmp_path / "a.onnx", tmp_path / "a.st", "odds")
    with pytest.raises(ValueError, match="external data"):
        save_policy(tmp_path / "b.onnx", tmp_path / "b.st", "odds")
    (tmp_path / "a.onnx.data").unlink()
    view = Game(seed=0).view()
    expected = softmax(INPUTS["odds"].encode(view) @ WEIGHT, view)
    np.testing.assert_allclose(make_agent(path).probabilities(view), expected, atol=1e-5)


def test_a_users_network_in_format_2_moves_to_format_3(tmp_path):
    spec = f"{SAMPLES}/training-v2/user-network.safetensors@network=tests.training.modules:plain"
    old, view = make_agent(spec), Game("spicy-4-teams", seed=0).view()
    new = make_agent(save_policy(old, tmp_path / "a.st"))
    np.testing.assert_allclose(new.probabilities(view), old.probabilities(view), atol=1e-5)
