"""The agent that was named is the one that plays, and its results are stored as its own."""

import functools
import importlib
import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.arena import agents
from tests.arena.support import recorded, save_policy, shards_in
from trio_env import Settings, make_agent
from trio_env.agents.memory import MemoryBot
from trio_env.arena import (
    AgentFailure,
    crossplay,
    diagnose,
    evaluate,
    score,
    suites,
    to_json,
    tournament,
)
from trio_env.arena.running.entrants import Entrant
from trio_env.cli.main import main
from trio_env.records import read_records
from trio_env.registry import ALIASES

pytestmark = pytest.mark.usefixtures("elsewhere", "few_draws")

# Each plays a few games with an agent, and gives a match in which it was the one measured.
FUNCTIONS = {
    "evaluate": lambda agent, **options: evaluate(agent, "memory", deals=2, **options),
    "tournament": lambda agent, **options: (
        tournament([agent, "memory"], deals=2, **options).tables[0].matches[0]
    ),
    "score": lambda agent, **options: score(agent, "tiny", **options).matches[0],
}
ALL_FUNCTIONS = {
    **FUNCTIONS,
    "crossplay": lambda agent, **options: crossplay(
        [agent, "memory"], "memory", deals=2, max_turns=20, **options
    ).matches[0],
    "diagnose": lambda agent, **options: diagnose(
        agent, "memory", deals=1, coach="memory", **options
    ).matches[0],
    "coach": lambda agent, **options: diagnose(
        "memory", "memory", deals=1, coach=agent, **options
    ).matches[1],
}
through_all = pytest.mark.parametrize("play", ALL_FUNCTIONS, indirect=True)
BOT = """
class Bot:
    def __init__(self, path=None):
        self.place = {} if path is None else int(open(path).read())

    def act(self, view):
        return view.legal_actions[self.place]
"""


@pytest.fixture(params=FUNCTIONS)
def play(request, monkeypatch):
    tiny = suites.Suite(("simple-3",), deals=2, opponents=("memory",), seed=0)
    monkeypatch.setitem(suites.SUITES, "tiny", tiny)
    return ALL_FUNCTIONS[request.param]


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


@through_all
def test_games_of_the_users_own_code_count_again_only_on_the_users_word(play, elsewhere):
    first, kept = play(agents.Picky(0), out="run"), shards_in(elsewhere / "run")
    with pytest.raises(ValueError, match=r"games of 'Picky.*--resume.*new folder"):
        play(agents.Picky(-1), out="run")
    assert play(agents.Picky(0), out="run", resume=True) == first
    assert shards_in(elsewhere / "run") == kept


@through_all
def test_games_of_a_saved_policy_count_again_unasked(play, elsewhere):
    agent = f"{save_policy(elsewhere, seed=0)}@any_table=true"
    first, kept = play(agent, out="run"), shards_in(elsewhere / "run")
    assert (play(agent, out="run"), shards_in(elsewhere / "run")) == (first, kept)


def test_games_of_a_notebooks_agent_never_count_for_the_bot_of_that_name():
    stubborn = type("Stubborn", (agents.Stubborn,), {"__module__": "no file"})
    evaluate({"bayes": stubborn}, "memory", deals=2, out="run")
    assert evaluate("bayes", "memory", deals=2, out="run") == evaluate("bayes", "memory", deals=2)


@pytest.fixture
def my_bot(elsewhere, monkeypatch):
    monkeypatch.syspath_prepend(elsewhere)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("my_bot.py").write_text(BOT.format(0))
    yield importlib.import_module("my_bot")
    del sys.modules["my_bot"]


@pytest.mark.parametrize(
    "form",
    [
        lambda module: "my_bot:Bot",
        lambda module: module.Bot,
        lambda module: module.Bot(),
        lambda module: {"mine": functools.partial(module.Bot)},
    ],
)
def test_a_changed_module_has_its_games_played_again(form, my_bot):
    play = FUNCTIONS["evaluate"]
    old = play(form(my_bot), out="run")
    Path("my_bot.py").write_text(BOT.format(-1))
    importlib.reload(my_bot)
    assert play(form(my_bot), out="run", resume=True) == play(form(my_bot)) != old


def test_games_of_an_imported_module_are_not_stored_as_those_of_its_edited_file(my_bot, play):
    play("my_bot:Bot")
    Path("my_bot.py").write_text(BOT.format(-1))
    with pytest.warns(UserWarning, match="has changed since it was imported"):
        old = play("my_bot:Bot", out="run")
    importlib.reload(my_bot)
    assert play("my_bot:Bot", out="run", resume=True) == play("my_bot:Bot") != old


@through_all
def test_a_changed_file_in_a_factorys_arguments_has_its_games_played_again(my_bot, play):
    spec = "my_bot:Bot@path=place.txt"
    Path("place.txt").write_text("0")
    old = play(spec, out="run")
    Path("place.txt").write_text("-1")
    assert play(spec, out="run", resume=True) == play(spec) != old
