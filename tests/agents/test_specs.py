import shutil
from pathlib import Path

import pytest

from trio_env import Game, make_agent
from trio_env.records import GameRecord, read_records, write_records

SAMPLE = Path(__file__).parents[1] / "samples" / "training-v1" / "mlp.safetensors"


class Checkpointer:
    def __init__(self, seed=None, depth=1, **rest):
        self.given = seed, depth, rest

    def act(self, view):
        return view.legal_actions[0]


class Unseeded(Checkpointer):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("arguments", "given"),
    [
        ("depth=3", (7, 3, {})),
        ("seed=1, depth=2.5e-1", (1, 0.25, {})),
        ("a=true,b=False,c=null,d=[1,2]", (7, 1, {"a": True, "b": False, "c": None, "d": [1, 2]})),
        (r'path=C:\runs\a@b.pt,text="3"', (7, 1, {"path": r"C:\runs\a@b.pt", "text": "3"})),
        ("code=__import__('os')", (7, 1, {"code": "__import__('os')"})),
    ],
)
def test_a_factory_gets_its_arguments(arguments, given):
    assert make_agent(f"{__name__}:Checkpointer@{arguments}", 7).given == given


def test_built_in_agents_take_arguments_in_the_spec_or_as_keywords():
    assert make_agent("forgetful@rate=0.5").rate == make_agent("forgetful", rate=0.5).rate == 0.5
    view = Game(seed=0).view()
    assert make_agent("champion@temperature=0").probabilities(view).max() == 1
    assert make_agent("champion-v1", temperature=100).probabilities(view).max() < 0.5


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("bayes@depth=3", "no argument 'depth': it takes seed"),
        ("champion@temprature=0", "it takes seed, temperature, any_table"),
        ("champion@temperature=hot", "temperature must be a number"),
        ("champion@any_table=no", "any_table must be one of"),
        ("champion@0.5", "NAME@key=value"),
        (f"{__name__}:Unseeded@depth=3", "depth"),
        (f"{__name__}:Unseeded@seed=3", "seed"),
        (f"{__name__}:Checkpointer@depth=1,depth=2", "given twice"),
    ],
)
def test_an_argument_that_would_do_nothing_is_refused(spec, message):
    with pytest.raises(ValueError, match=message):
        make_agent(spec)


def test_a_path_that_exists_is_never_taken_apart(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "lr@rate=1.safetensors")
    assert make_agent(str(path)).policy.description.network == "mlp"


def test_a_run_with_a_built_in_name_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bayes").mkdir()
    shutil.copy(SAMPLE, "bayes/policy.safetensors")
    with pytest.warns(UserWarning, match=r"write \./bayes"):
        assert not hasattr(make_agent("bayes"), "policy")
    for spec in ("./bayes", Path("bayes")):
        assert make_agent(spec).policy.description.network == "mlp"


def test_an_empty_spec_is_not_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "policy.safetensors")
    with pytest.raises(ValueError, match="unknown agent ''"):
        make_agent("")


def test_a_name_that_only_begins_with_a_tilde_is_a_plain_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE, "~mine.safetensors")
    assert make_agent("~mine.safetensors").policy.description.network == "mlp"
    write_records("~games.jsonl", games := [GameRecord.from_game(Game(seed=0))])
    assert read_records("~games.jsonl") == games
