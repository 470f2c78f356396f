import io
import re
import socket

import pytest
from PIL import Image

from tests.support.recorded import COUNTING, SAMPLE, played, twins
from trio_env import Settings
from trio_env.agents.memory import MemoryBot
from trio_env.cli.main import main
from trio_env.cli.play import seated
from trio_env.play.human_game import Dealer
from trio_env.play.terminal_replay import step_through
from trio_env.records import GameRecord, read_records, write_records
from trio_env.render.words import Narrator
from trio_env.text import move_name

PLAY = ["play", "--against", "memory", "--hint", "memory", "--pace", "0", "--seed", "5"]
POLICY = SAMPLE.parent / "training-v1" / "mlp.safetensors"


class ForNoTable(MemoryBot):
    def check_table(self, settings):
        raise ValueError(f"not trained for {settings.name}")


@pytest.fixture
def typed(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))


@pytest.mark.parametrize("table", [[], ["--players", "4", "--teams"]])
def test_a_whole_game_in_the_terminal_is_recorded(table, typed, tmp_path, capsys):
    settings = Settings(4, teams=True) if table else Settings()
    rehearsal = Dealer(settings, seated(settings, ["memory"], None), "memory", seed=5).deal()
    commands = []
    while rehearsal.waiting_for:
        if rehearsal.waiting_for == "agent":
            rehearsal.play_for_agent(rehearsal.ask_agent())
        else:
            commands.append(move_name(rehearsal.view, rehearsal.hint().action))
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
    main([*PLAY, "--hint", "tests.support.recorded:Broken"])
    out = capsys.readouterr().out
    assert "No hint: agent 'tests.support.recorded:Broken' failed" in out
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


@pytest.mark.parametrize("seat", [[], ["--seat", "3"]])
def test_a_seats_replay_and_gif_are_the_same_for_twin_games(seat, tmp_path, capsys):
    shown = []
    for number, record in enumerate(twins(played("simple-4-teams"), 3, 10)):
        file, gif = tmp_path / f"{number}.jsonl", tmp_path / f"{number}.gif"
        write_records(file, [record])
        words = ["replay", str(file), *seat, "--stop", "10"]
        main([*words, "--gif", str(gif), "--start", "9", "--width", "240"])
        capsys.readouterr()
        main([*words, "--agent", COUNTING])
        shown.append((capsys.readouterr().out, gif.read_bytes()))
    assert [one == other for one, other in zip(*shown, strict=True)] == [bool(seat)] * 2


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
        (["replay", "cut.jsonl", "--agent", "bogus"], "unknown agent 'bogus'"),
        (["replay", "cut.jsonl", "--gif", "a.gif", "--agent", "bogus"], "unknown agent 'bogus'"),
        (["replay", "cut.jsonl", "--agent", f"{__name__}:ForNoTable"], "not trained for simple-3"),
        (["replay", "cut.jsonl", "--width", "1"], "--width must be"),
        (["replay", "cut.jsonl", "--port", "-1"], "--port must be"),
        (["replay", "cut.jsonl", "--web", "--host", ""], "--host needs an address"),
        ([*PLAY, "--against", "memory", "memory"], "each of the 2 opponents"),
        (["play", "--against", "memry"], "did you mean 'memory'"),
        ([*PLAY, "--against", "tests.support.recorded:Broken"], "action 99 is not"),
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


@pytest.mark.parametrize(
    ("words", "flags"),
    [
        (
            ["replay", str(SAMPLE), "--pace", "1", "--width", "720", "--no-browser"],
            "--no-browser --width --pace",
        ),
        (["replay", str(SAMPLE), "--gif", "a.gif", "--stop", "0", "--agent", "bayes"], "--agent"),
        (["replay", str(SAMPLE), "--web", "--stop", "3", "--pace", "2", "--port", "0"], "--stop"),
        ([*PLAY, "--host", "localhost", "--port", "0"], "--host --port"),
        ([*PLAY, "--hint", f"{__name__}:ForNoTable"], "--hint"),
        (PLAY, ""),
    ],
)
def test_an_option_without_effect_gets_a_warning(
    words, flags, typed, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trio_env.web.serving.serve", lambda *_: None)
    typed("quit")
    assert main(words) == 0
    assert re.findall(r"warning: (\S+)", capsys.readouterr().err) == flags.split()


@pytest.mark.parametrize("seat", [None, 2])
def test_replay_gives_the_agents_choice_where_the_seat_may_know_it(seat, typed, capsys):
    record = read_records(SAMPLE)[0]
    words = Narrator(record.settings, record.agents)
    expected = [
        words.action(view.seat, view.legal_actions[-1])
        for view, _ in record.decisions()
        if seat in (None, view.seat)
    ]
    main(["replay", str(SAMPLE), "--agent", COUNTING, *(["--seat", "2"] if seat else [])])
    assert re.findall(r"would play: (.*)\.", capsys.readouterr().out) == expected
    typed(*[""] * 39)
    step_through(record, seat, 0, agent=COUNTING)
    assert re.findall(r"would play: (.*)\.", capsys.readouterr().out) == expected


def test_replay_says_which_game_it_is_and_stops_where_told(typed, tmp_path, capsys):
    whole = played()
    cut = GameRecord(whole.settings, whole.deal, whole.moves[:5])
    write_records(tmp_path / "games.jsonl", [cut, whole])
    main(["replay", str(tmp_path / "games.jsonl")])
    assert capsys.readouterr().out.startswith("Move 0 of 5 (game 1 of 2, unfinished)\n")
    typed("end", "", "9")
    step_through(whole, None, 0, stop=3)
    assert re.findall(r"Move (\d+) of", capsys.readouterr().out) == list("0333")


@pytest.mark.parametrize("name", ["kept.gif", "link.gif"])
@pytest.mark.parametrize(
    "words", [[*PLAY, "--record"], [*PLAY, "--web", "--record"], ["replay", str(SAMPLE), "--gif"]]
)
def test_no_command_writes_into_a_file_of_another_kind(words, name, tmp_path, capsys):
    (tmp_path / "kept.gif").write_bytes(POLICY.read_bytes())
    (tmp_path / "link.gif").symlink_to(tmp_path / "kept.gif")
    with pytest.raises(SystemExit):
        main([*words, str(tmp_path / name)])
    assert "so it is left as it is" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == POLICY.read_bytes()


def test_a_gif_is_replaced_only_by_a_whole_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    words = ["replay", str(SAMPLE), "--gif=~/a.gif", "--width", "240", "--stop"]
    main([*words, "0"])
    before = (tmp_path / "a.gif").read_bytes()

    def fail_midway(image, file, *_, **__):
        file.write(b"GIF89a")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Image.Image, "save", fail_midway)
        main([*words, "1"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    main([*words, "1"])
    assert (tmp_path / "a.gif").read_bytes() != before


def test_a_busy_port_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        main([*PLAY, "--web", "--no-browser", "--port", str(taken.getsockname()[1])])
    assert "choose another --host or --port" in capsys.readouterr().err
