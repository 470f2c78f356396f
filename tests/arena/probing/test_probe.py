"""The probe's positions are what they claim to be, and every kind of agent is scored as it is."""

import hashlib
import itertools
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.arena.agents import Illegal, Model, Raises, Wrapped
from tests.arena.support import assert_fits
from tests.support.playing import random_tables
from trio_env import INPUTS, BatchAgent, Game, Mixture, Settings
from trio_env.arena import AgentFailure, probe, probe_positions, to_json, write_probe_plot
from trio_env.arena.probing import positions
from trio_env.arena.probing.positions import scored_positions
from trio_env.cli.main import main
from trio_env.engine.streams import Purpose, root_key

SMALL = "simple-3-top5-hand3-win2"
SAMPLE = Path(__file__).parents[2] / "samples" / "probe-v1.json"


def age_of(view, action):
    """The turns since the number that lies face up was shown where this action points."""
    holder = (view.seat + action // 2) % view.settings.num_players
    wanted = view.face_up[0].number, *((holder, None) if action < 12 else (None, action - 12))
    reveals = [event for event in reversed(view.history) if hasattr(event, "result")]
    back = [(event.number, event.holder, event.place) for event in reveals].index(wanted)
    return sum(event.result != "match" for event in reveals[: back + 1])


class Window:
    """Finds the cards of the last three turns, and no others."""

    shareable = True

    def act(self, view):
        right = Wrapped(0).act(view)
        return right if age_of(view, right) <= 3 else min(set(view.legal_actions) - {right})


class Counter:
    """Is right only if it has been shown each earlier move of the seat, once and in order."""

    def __init__(self):
        self.bot, self.moves, self.history = Wrapped(0), 0, ()

    def act(self, view):
        if view.moves_made == 0:
            self.moves, self.history = 0, ()
        assert (view.moves_made, view.history[: len(self.history)]) == (self.moves, self.history)
        self.moves, self.history = self.moves + 1, view.history
        return self.bot.act(view)


class BatchCounter(BatchAgent):
    def act_batch(self, views):
        moves = views.memory(self, 0)
        assert (moves == views.moves_made).all()
        views.remember(self, moves + 1)
        return Wrapped(0).bot.act_batch(views)


@pytest.mark.parametrize("table", ["spicy-5", "nana-2", "simple-6-teams", *random_tables(8, 1)])
def test_the_answers_and_ages_are_true(table, monkeypatch):
    monkeypatch.setattr(positions, "_GAMES_A_ROUND", 100)
    settings, bot = Settings.from_name(table), Wrapped(0)
    drawn = positions._draw(settings, root_key(0, Purpose.PLAY), dict.fromkeys(range(1, 9), 2))
    for view, answers, age in itertools.chain(*drawn.values()):
        assert age == age_of(view, answers[0]) and min(answers) >= 2  # not the seat's own card
        assert bot.act(view) in answers
        for game in (Game.sample(view, seed) for seed in range(2)):
            for action in view.legal_actions:
                after = game.clone()
                after.step(action)
                assert (after.view(0).trios != view.trios) == (action in answers)
    assert drawn[1] or not settings.is_standard


@pytest.mark.parametrize(
    ("table", "count", "pin"),
    [("simple-3", 2250, "27635c714c62be03"), (SMALL, 1350, "5ec9b31835c82ee0")],
)
def test_the_set_never_changes(table, count, pin):
    scored = scored_positions(Settings.from_name(table))
    rows = [(INPUTS["events-v1"].encode(view).tolist(), view.seat, *rest) for view, *rest in scored]
    assert (len(scored), hashlib.sha256(repr(rows).encode()).hexdigest()[:16]) == (count, pin)


def test_memory_finds_all_and_forgetful_falls_with_age():
    assert {row.accuracy for row in probe("memory").by_age} == {1.0}
    result, random = probe("forgetful"), probe("random")
    assert [row.age for row in result.by_age] == list(range(1, 16))
    young, middle, old = result.by_age[::7]
    assert young.ci95[0] > middle.ci95[1] and middle.accuracy > old.accuracy
    assert random.accuracy == pytest.approx(random.chance, abs=0.02)
    assert probe(Mixture({"memory": 1, "random": 1}), positions=90).accuracy == pytest.approx(
        0.54, abs=0.15
    )


def test_accuracy_shows_how_far_back_an_agent_sees():
    result = probe(Window, SMALL, 45)
    assert [row.accuracy for row in result.by_age] == [1.0] * 3 + [0.0] * 6
    assert {row.positions for row in result.by_age} == {5}


@pytest.mark.parametrize("agent", [Counter, Counter(), BatchCounter()])
def test_an_agent_with_a_memory_sees_the_earlier_views_first(agent):
    assert probe(agent, SMALL, 30).accuracy == 1


def test_a_language_model_is_asked_once_and_its_bad_replies_are_misses():
    model = Model(faults=["empty"])
    result = probe({"m": model}, SMALL, 20, concurrency=3)
    assert (len(model.asked), result.accuracy, result.usage["m"].empty) == (20, 1, 20)
    result = probe(Model(faults=["empty", "illegal"]), SMALL, 20, max_calls=10)
    assert (result.positions, result.unanswered, result.accuracy) == (5, 5, 0)
    assert "cap of 10 calls" in result.stopped
    with pytest.raises(ValueError, match="by itself"):
        probe(Mixture({model: 1, "memory": 1}), SMALL)


def test_fresh_positions_are_never_scored_ones():
    def seen(some):
        return {INPUTS["events-v1"].encode(one.view).tobytes() for one in some}

    tiny = "simple-2-top3-hand3-win2"  # so small that games repeat
    fresh = list(itertools.islice(probe_positions(tiny), 300))
    scored = seen(scored_positions(Settings.from_name(tiny)))
    unfiltered = positions._draw(Settings.from_name(tiny), root_key(0, Purpose.PLAY), {1: 150})
    assert seen(unfiltered[1]) & scored
    assert len(fresh) == 300 and not seen(fresh) & scored
    assert fresh[0] == next(probe_positions(tiny)) != next(probe_positions(tiny, seed=1))


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((Raises, SMALL), AgentFailure, "'Raises' failed in the probe: KeyError"),
        ((Illegal, SMALL), AgentFailure, "34"),
        (("champion", SMALL), ValueError, "trained for"),
        (("memory", SMALL, 0), ValueError, "positions"),
        (("memory", Settings(max_turns=50)), ValueError, "no max_turns"),
        (("memory", "simple-2-top1-hand1-win1"), ValueError, "hardly ever"),
    ],
)
def test_what_cannot_be_probed_is_refused(arguments, error, cause):
    with pytest.raises(error, match=cause):
        probe(*arguments)


def test_the_json_keeps_its_form():
    assert_fits(json.loads(SAMPLE.read_text()), json.loads(to_json(probe("forgetful", SMALL, 18))))


def test_the_command_prints_a_table_or_json_and_draws_a_plot(tmp_path, capfd):
    plot, words = tmp_path / "plots" / "a.svg", ["probe", "<b>=memory", "--table", SMALL]
    assert main([*words, "--plot", str(plot)]) == 0
    assert "Accuracy      100.0%" in capfd.readouterr().out
    assert "<b> (1,350 positions)" in "".join(ElementTree.parse(plot).getroot().itertext())
    assert main([*words, "--json", "--positions", "9", "--plot", str(plot)]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert (printed["accuracy"], printed["by_age"][0]["age"]) == (1, 1)


def test_a_plot_replaces_no_other_file_and_mixes_no_tables(tmp_path):
    result, other = probe("memory", SMALL, 9), tmp_path / "logo.svg"
    other.write_text("<svg/>")
    for results, path, cause in [
        (result, other, "not replaced"),
        (result, tmp_path / "a.png", "end in .svg"),
        ([result, probe("memory", positions=9)], tmp_path / "a.svg", "same table"),
    ]:
        with pytest.raises(ValueError, match=cause):
            write_probe_plot(results, path)
    assert other.read_text() == "<svg/>"
