"""The agent that was named is the one that plays, and its results are stored as its own."""

import importlib
import json
import random
import sys
import time

import numpy as np
import pytest

from tests.arena import agents
from tests.arena.test_evaluation import recorded
from tests.arena.test_policies import save_policy
from tests.arena.test_resuming import shards_in
from trio_env import Settings, make_agent
from trio_env.agents.memory import MemoryBot
from trio_env.arena import AgentFailure, evaluate, score, suites, to_json, tournament
from trio_env.arena.digests import state_sha256
from trio_env.arena.entrants import Entrant
from trio_env.cli.main import main
from trio_env.records import read_records
from trio_env.registry import ALIASES
from trio_env.toolkits.agent import NetworkAgent

pytestmark = pytest.mark.usefixtures("elsewhere", "few_draws")

# Each plays a few games with an agent, and gives a match in which it was the one measured.
FRONTS = {
    "evaluate": lambda agent, **options: evaluate(agent, "memory", deals=2, **options),
    "tournament": lambda agent, **options: (
        tournament([agent, "memory"], deals=2, **options).tables[0].matches[0]
    ),
    "score": lambda agent, **options: score(agent, "tiny", **options).matches[0],
}


@pytest.fixture(params=FRONTS)
def play(request, monkeypatch):
    tiny = suites.Suite(("simple-3",), deals=2, opponents=("memory",), seed=0)
    monkeypatch.setitem(suites.SUITES, "tiny", tiny)
    return FRONTS[request.param]


class Overriding(MemoryBot):
    def act(self, view):
        return view.legal_actions[0]


def test_every_way_to_give_an_agent_plays_that_agent(play):
    patched = make_agent("bayes")
    patched.act = agents.Stubborn().act
    ways = [Overriding(), Overriding, patched, {"bayes": agents.Stubborn()}, agents.Batched()]
    expected = play("tests.arena.agents:Stubborn").mean_moves
    assert [play(way).mean_moves for way in ways] == [expected] * len(ways)
    assert play("tests.arena.agents:Picky@place=-1").mean_moves != expected


def test_a_built_in_agents_own_seed_is_said_to_be_unused(play):
    with pytest.warns(UserWarning, match="from the run's seed"):
        play("forgetful@seed=3")


def test_a_dict_names_a_tournaments_agents():
    standings = tournament({"bayes": agents.Stubborn(), "best": "memory"}, deals=4)
    assert (standings.agents, standings.stands_for) == (["best", "bayes"], {"best": "memory"})


def test_results_say_what_champion_stood_for(play, elsewhere):
    result = play("champion@temperature=0", out="run", records="games.jsonl")
    meaning = {"champion@temperature=0": f"{ALIASES['champion']}@temperature=0"}
    assert json.loads(to_json(result))["stands_for"] == meaning
    assert json.loads((elsewhere / "run/plan.json").read_text())["stands_for"] == meaning
    assert read_records("games.jsonl")[0].info["stands_for"] == meaning


def test_the_commands_take_names_but_leave_arguments_and_paths_whole(elsewhere, capsys):
    (folder := elsewhere / "width=4").mkdir()
    save_policy(folder, seed=0)
    words = ["me=memory", "tests.arena.agents:Picky@place=-1", "width=4@temperature=0"]
    main(["tournament", *words, *["--deals", "1", "--max-turns", "5", "--workers", "1", "--json"]])
    result = json.loads(capsys.readouterr().out)
    assert (set(result["agents"]), result["stands_for"]) == ({"me", *words[1:]}, {"me": "memory"})


@pytest.mark.parametrize(("fault", "cause"), [("raise", "KeyError"), ("move", "34 .* is illegal")])
def test_a_failing_batch_agent_is_named(fault, cause, play):
    with pytest.raises(AgentFailure, match=rf"agent 'Batched' failed as player_\d .*{cause}"):
        play(agents.Batched(fault))


class Gambler:
    def __init__(self, draw):
        self.draw = draw

    def act(self, view):
        return view.legal_actions[int(self.draw.random() * len(view.legal_actions))]


@pytest.mark.parametrize("generator", [random.Random, np.random.default_rng, np.random.RandomState])
def test_each_copy_of_an_object_has_draws_of_its_own_which_the_seed_repeats(generator, tmp_path):
    entrant = Entrant.of(Gambler(generator()), [])
    assert len({entrant.instance(seed).draw.random() for seed in (0, 1, 2, 2)}) == 3
    first, again = (
        recorded(tmp_path, Gambler(generator()), agents.Wrapped(), Settings(max_turns=6), 2)[1]
        for _ in range(2)
    )
    assert first == again


def test_a_named_object_resumes_only_while_it_is_the_same(play, elsewhere):
    first = play({"mine": agents.Picky(0)}, out="run")
    kept = shards_in(elsewhere / "run")
    assert play({"mine": agents.Picky(0)}, out="run") == first
    assert shards_in(elsewhere / "run") == kept
    assert play({"mine": agents.Picky(-1)}, out="run") == play({"mine": agents.Picky(-1)}) != first


def test_an_objects_digest_follows_its_weights_and_code_but_not_its_generator():
    torch = pytest.importorskip("torch")

    def digest(seed, sign=1):
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            network = torch.nn.Linear(3, 3)
        logits = (lambda rows: network(rows)) if sign > 0 else (lambda rows: -network(rows))
        return state_sha256(NetworkAgent(logits))

    assert digest(0) == digest(0)
    assert len({digest(0), digest(1), digest(0, sign=-1)}) == 3


@pytest.mark.filterwarnings("ignore:.*has changed since it was imported")
@pytest.mark.parametrize("met_before", [False, True])
def test_games_of_an_imported_module_are_not_stored_as_those_of_its_edited_file(
    met_before, play, elsewhere, monkeypatch
):
    monkeypatch.syspath_prepend(elsewhere)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "my_bot", raising=False)
    source = "PLACE = {}\nclass Bot:\n    def act(self, view): return view.legal_actions[PLACE{}]"
    (elsewhere / "my_bot.py").write_text(source.format(0, ""))
    module = importlib.import_module("my_bot")
    if met_before:
        play("my_bot:Bot")
    edit = (-1, "") if met_before else (0, " - 1")
    (elsewhere / "my_bot.py").write_text(source.format(*edit))
    old = play("my_bot:Bot", out="run")
    importlib.reload(module)
    assert play("my_bot:Bot", out="run") == play("my_bot:Bot") != old


def test_a_changed_file_in_a_factorys_arguments_is_noticed(elsewhere):
    run = {"agent": "tests.arena.agents:Batched@fault=model.zip", "against": "memory", "out": "run"}
    for content, message in (("old", "illegal"), ("new", "another version of the policy")):
        (elsewhere / "model.zip").write_text(content)
        with pytest.raises(ValueError, match=message):
            evaluate(**run, deals=1)


@pytest.fixture
def new_process(elsewhere, monkeypatch):
    """Write files, and forget the modules among them."""
    monkeypatch.syspath_prepend(elsewhere)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def forget():
        for name in written:
            sys.modules.pop(name.partition(".")[0], None)
        importlib.invalidate_caches()

    def start(files):
        for name, text in files.items():
            (elsewhere / name).write_text(text)
        written.update(files)
        forget()

    yield start
    forget()


@pytest.mark.parametrize(
    ("setup", "place", "file"),
    [
        ("from notes import PLACE", "PLACE", "notes.py"),
        ("import between", "between.notes.PLACE", "notes.py"),
        ("def load(): return int(open('notes.txt').read()[7:])", "self.place", "notes.txt"),
    ],
)
def test_what_a_factory_imports_or_loads_is_watched_too(
    setup, place, file, play, new_process, elsewhere
):
    bot = (
        f"load = int\n{setup}\nclass Bot:\n    def __init__(self): self.place = load()\n"
        f"    def act(self, view): return view.legal_actions[{place}]"
    )
    new_process({"loader.py": bot, "between.py": "import notes", file: "PLACE = 0"})
    old, kept = play("loader:Bot", out="run"), shards_in(elsewhere / "run")
    new_process({})
    assert (play("loader:Bot", out="run"), shards_in(elsewhere / "run")) == (old, kept)
    new_process({file: "PLACE = -1"})
    assert play("loader:Bot", out="run") == play("loader:Bot") != old


class Timed(agents.Stubborn):
    def __init__(self):
        self.started = time.perf_counter_ns()


def test_a_factory_whose_agents_all_differ_still_resumes(play, elsewhere):
    play(f"{__name__}:Timed", out="run")
    kept = shards_in(elsewhere / "run")
    play(f"{__name__}:Timed", out="run")
    assert shards_in(elsewhere / "run") == kept
