import io
import socket

import pytest
from PIL import Image

from tests.viewer.support import SAMPLE, played
from trio_env import Settings
from trio_env.cli.main import main
from trio_env.cli.play import seated
from trio_env.play.sitting import Host
from trio_env.play.terminal import command_for, step_through
from trio_env.records import read_records, write_records

PLAY = ["play", "--against", "memory", "--hint", "memory", "--pace", "0", "--seed", "5"]


@pytest.fixture
def typed(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))


@pytest.mark.parametrize("table", [[], ["--players", "4", "--teams"]])
def test_a_whole_game_in_the_terminal_is_recorded(table, typed, tmp_path, capsys):
    settings = Settings(4, teams=True) if table else Settings()
    rehearsal = Host(settings, seated(settings, ["memory"], None), "memory", seed=5).deal()
    commands = []
    while rehearsal.waiting_for:
        if rehearsal.waiting_for == "agent":
            rehearsal.let_agent_move()
        else:
            commands.append(command_for(rehearsal.hint().action, rehearsal.view))
            rehearsal.play(rehearsal.hint().action)
    typed("l9", "rules", "hint", *commands, "n")
    assert main([*PLAY, *table, "--record", str(tmp_path / "games.jsonl")]) == 0
    assert read_records(tmp_path / "games.jsonl") == [rehearsal.record()]
    out = capsys.readouterr().out
    assert "Type one of:" in out and "Three alike" in out and f"({commands[0]})." in out
    assert " won with " in out


def test_a_game_that_is_left_is_recorded_too(typed, tmp_path):
    typed("  Lowest 1 ")
    main([*PLAY, "--record", str(tmp_path / "games.jsonl")])
    (record,) = read_records(tmp_path / "games.jsonl")
    assert record.result is None
    assert [action for view, action in record.decisions() if view.seat == 0] == [2]


def test_a_failing_hint_does_not_end_the_game(typed, capsys):
    typed("hint", "m0", "quit")
    main([*PLAY, "--hint", "tests.viewer.support:Broken"])
    out = capsys.readouterr().out
    assert "No hint: agent 'tests.viewer.support:Broken' failed" in out
    assert "You revealed middle card 0" in out


def test_the_partner_sits_opposite():
    assert seated(Settings(6, teams=True), list("abcd"), "p") == list("abpcd")


def test_replay_prints_every_move_to_a_pipe(capsys):
    main(["replay", str(SAMPLE), "--game", "3", "--seat", "1"])
    out = capsys.readouterr().out
    assert out.count("seen by seat 1") == 29
    assert out.rstrip().endswith("bayes won with three trios.")


def test_replay_steps_both_ways_and_changes_seat(typed, capsys):
    typed("", "", "b", "30", "seat 2", "seat 9", "end", "999")
    step_through(read_records(SAMPLE)[0], None, 0)
    screens = capsys.readouterr().out.split("Simple, 3 players")[1:]
    moves = [int(screen.split("Move ")[1].split()[0]) for screen in screens]
    assert moves == [0, 1, 2, 1, 30, 30, 30, 39, 39]
    assert "a spectator" in screens[4] and "seen by seat 2" in screens[5]
    assert "'seat 9' is not a command" in screens[6]


def test_a_gif_lingers_on_the_card_that_ends_a_turn(tmp_path):
    path = tmp_path / "game.gif"
    main(["replay", str(SAMPLE), "--gif", str(path), "--start", "3", "--stop", "6"])
    with Image.open(path) as gif:
        durations = [gif.seek(frame) or gif.info["duration"] for frame in range(gif.n_frames)]
        assert gif.size == (720, 492)
    assert durations == [1800, 1000, 1800, 4000]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["replay", "missing.jsonl"], "missing.jsonl: No such file"),
        (["replay", "empty.jsonl"], "holds no games"),
        (["replay", "cut.jsonl", "--game", "2"], "cut.jsonl, line 2: not valid JSON"),
        (["replay", "cut.jsonl", "--game", "3"], "from 1 to 2, not 3"),
        (["replay", "cut.jsonl", "--seat", "3"], "--seat must be a whole number from 0 to 2"),
        (["replay", "cut.jsonl", "--gif", "cut.jsonl"], "ends in .gif"),
        (["replay", "long.jsonl", "--gif", "long.gif"], "at most 500 moves"),
        ([*PLAY, "--against", "memory", "memory", "memory"], "each of the 2 opponents"),
        ([*PLAY, "--against", "memry"], "did you mean 'memory'"),
        ([*PLAY, "--against", "tests.viewer.support:Broken"], "action 99 is not"),
        ([*PLAY, "--partner", "memory"], "--partner needs --teams"),
        ([*PLAY, "--record", "."], "Is a directory"),
        ([*PLAY, "--web", "--port", "70000"], "--port must be"),
    ],
)
def test_bad_input_gets_one_line(words, cause, typed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.jsonl").write_text("\n")
    (tmp_path / "cut.jsonl").write_text(SAMPLE.read_text()[:700])
    write_records("long.jsonl", [played(agent="random", max_turns=300)])
    typed("m0", "m1", "m2")
    with pytest.raises(SystemExit):
        main(words)
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_a_busy_port_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        main([*PLAY, "--web", "--no-browser", "--port", str(taken.getsockname()[1])])
    assert "choose another --host or --port" in capsys.readouterr().err
