import json
import shlex
from collections import Counter

import numpy as np
import pytest

from tests.arena import agents
from tests.arena.support import SAMPLES, assert_fits
from trio_env import ACTION_NAMES, Game, Settings
from trio_env.arena import diagnose, evaluate, to_json
from trio_env.arena.diagnosis.mistakes import find_mistakes, same_moves
from trio_env.arena.diagnosis.review import FirstGames, turning_points
from trio_env.arena.running import matches
from trio_env.arena.running.entrants import Entrant
from trio_env.cli.main import main
from trio_env.records import GameRecord, read_records, write_records

SAMPLE = SAMPLES / "diagnosis-v1.json"
CARDS = ("first_card", "second_card", "third_card")
pytestmark = pytest.mark.usefixtures("elsewhere")


@pytest.mark.parametrize("kind", [*CARDS, "swap"])
def test_a_weakness_planted_in_the_champion_comes_first_and_alone(kind):
    result = diagnose(agents.Flawed(kind), "memory", "simple-4-teams", 30 if kind == "swap" else 10)
    first, *others = result.parts
    assert first.name == kind
    assert 0 < first.gain == pytest.approx(result.coach_win_rate - result.win_rate, abs=0.1)
    assert {part.name for part in others if part.gain} <= {"early", "late"}


@pytest.mark.parametrize(("stage", "other"), [("early", "late"), ("late", "early")])
def test_a_weakness_planted_in_one_stage_of_the_game_comes_first(stage, other):
    result = diagnose(agents.Flawed(stage), "memory", deals=40)
    gains = {part.name: part.gain for part in result.parts}
    assert (result.parts[0].name, result.parts[0].is_clear, gains[other]) == (stage, True, 0)


def test_the_coach_finds_nothing_in_itself():
    result = diagnose("bayes", ["memory", "forgetful"], deals=5, coach="bayes")
    assert {part.name: part.gain for part in result.parts} == dict.fromkeys(
        [*CARDS, "early", "late"], 0
    )
    assert all(row.rate == row.coach_rate for row in result.mistakes)
    assert "not clearly better at any" in str(result)


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diagnosis")
    run = {"agent": "forgetful@0.5", "against": "forgetful", "settings": "nana-2", "deals": 40}
    return run, folder, diagnose(**run, coach="bayes", out=folder)


def test_its_figures_are_those_of_the_agents_own_games(diagnosed):
    run, _, result = diagnosed
    alone = evaluate(**run, records="games.jsonl")
    assert (result.win_rate, result.ci95) == (alone.win_rate, alone.ci95)
    assert result.coach_win_rate == evaluate(**run | {"agent": "bayes"}).win_rate
    made, chances = Counter(), Counter()
    for record in read_records("games.jsonl"):
        for view, action in record.decisions():
            if record.agents[view.seat] == run["agent"]:
                for name, mask in find_mistakes(view).items():
                    made[name] += int(mask[action])
                    chances[name] += int(mask.any())
    assert all(made.values())
    assert {row.name: (row.made, row.chances) for row in result.mistakes} == {
        name: (made[name], chances[name]) for name in made
    }


def test_each_example_shows_a_move_of_its_finding(diagnosed):
    run, folder, result = diagnosed
    records = read_records(folder / "examples.jsonl")
    findings = [part for part in result.parts if part.is_clear] + result.mistakes
    assert str(result).splitlines()[1].startswith(f"Work on {result.parts[0].meaning}")
    for finding in findings:
        assert finding.examples
        for example in finding.examples:
            record = records[example.game - 1]
            view = record.replay(example.move).view()
            played, instead = map(ACTION_NAMES.index, (example.played, example.instead))
            assert (view.seat, record.agents[view.seat]) == (example.seat, run["agent"])
            assert played == record.moves[example.move]
            assert same_moves(view)[played] != same_moves(view)[instead]
            if finding in result.mistakes:
                assert find_mistakes(view)[finding.name][[played, instead]].tolist() == [1, 0]
            else:
                assert view.seat not in record.result.winners
                assert finding.name in (CARDS[len(view.face_up)], "early", "late")


@pytest.mark.parametrize(("instead", "moments"), [("middle_1", 0), ("low_own", 1)])
def test_games_that_part_by_twin_moves_are_no_example(instead, moments):
    bot = Entrant.of("memory", [])
    match = matches.Match(Settings(), bot, (bot,), deals=1, seed=0)
    alone, coached, game = FirstGames(match), FirstGames(match), match.deal(0).first_player
    alone.played[game] = np.array([ACTION_NAMES.index("middle_0")]), 0, ()
    coached.played[game], coached.won = (np.array([ACTION_NAMES.index(instead)]), 0, ()), {game}
    assert len(list(turning_points(alone, coached, "first_card"))) == moments


def test_resuming_and_the_size_of_a_shard_change_nothing(diagnosed, monkeypatch):
    run, folder, result = diagnosed
    assert diagnose(**run, coach="bayes", out=folder) == result
    assert (folder / "diagnosis.json").read_text().strip() == to_json(result)
    assert_fits(json.loads(SAMPLE.read_text()), json.loads(to_json(result)))
    monkeypatch.setattr(matches, "_DEALS_IN_BATCHED_SHARD", 25)
    assert diagnose(**run, coach="bayes") == result


class Counting(agents.Wrapped):
    """Fails if it misses one of its seat's views."""

    def act(self, view):
        assert view.moves_made in (0, getattr(self, "seen", 0))
        self.seen = view.moves_made + 1
        return super().act(view)


class CountingBatches(agents.Batched):
    def act_batch(self, views):
        assert (views.memory(self, 0) == views.moves_made).all()
        views.remember(self, views.moves_made + 1)
        return super().act_batch(views)


@pytest.mark.parametrize("coach", [Counting, CountingBatches])
@pytest.mark.parametrize("agent", [Counting, CountingBatches])
def test_agent_and_coach_see_every_view_of_their_seat(agent, coach):
    table = Settings(4, teams=True, max_turns=6)
    assert diagnose(agent, "memory", table, deals=1, coach=coach).games == 2 * 8


def test_the_command_prints_commands_that_open_the_examples(capsys):
    words = (
        "diagnose forgetful@0.5 --coach teacher=memory --against forgetful --deals 10 --workers 1"
    )
    main([*words.split(), "--out=-my run"])
    *_, finding, command = capsys.readouterr().out.splitlines()
    assert "known to miss" in finding
    program, *arguments = shlex.split(command)
    start = arguments[arguments.index("--start") + 1]
    assert (program, main([*arguments, "--stop", start])) == ("trio", 0)
    assert f"ove {start} of" in capsys.readouterr().out
    main([*words.split(), "--out=-my run", "--json"])
    printed, errors = capsys.readouterr()
    assert json.loads(printed).keys() >= {"win_rate", "coach_win_rate", "parts"}
    assert errors.splitlines()[-2:] == [finding, command]


def test_examples_replace_no_games_that_were_added_to_them(elsewhere):
    diagnose("memory", deals=1, out=".")
    write_records("examples.jsonl", [GameRecord.from_game(Game(seed=0))], append=True)
    before = read_records("examples.jsonl")
    with pytest.raises(ValueError, match="choose another name"):
        diagnose("memory", deals=1, out=".")
    assert read_records("examples.jsonl") == before


@pytest.mark.parametrize(("table", "coach"), [("simple-3", "champion"), ("easy", "bayes")])
def test_the_default_coach_can_play_the_table(table, coach):
    assert diagnose("memory", "memory", table, deals=1).coach == coach
