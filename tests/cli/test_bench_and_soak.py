"""`trio bench` and `trio soak`."""

import itertools
import json
import re

import pytest

from trio_env import TABLES
from trio_env.cli import bench
from trio_env.cli.main import main
from trio_env.engine import rules
from trio_env.games import soak


def test_bench_prints_both_rates(capsys):
    assert main(["bench", "--seconds", "0.01", "--games", "8"]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"AEC env +[1-9][\d,]* steps/s\n  BatchEnv\(8\) +[1-9][\d,]* steps/s", printed)


def test_bench_takes_a_table_and_prints_json(capsys):
    words = "bench --seconds 0.02 --games 8 --players 4 --teams --max-turns 2 --json"
    main(words.split())
    result = json.loads(capsys.readouterr().out)
    assert (result["table"], result["games"]) == ("simple-4-teams", 8)
    assert min(result["aec_steps_per_second"], result["batch_steps_per_second"]) > 0


def test_a_rate_leaves_out_the_first_slow_calls():
    timings = itertools.chain([30.0], itertools.repeat(0.25))
    assert bench.calls_per_second(timings, 0.001) == 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("bench --seconds 0", "--seconds"),
        ("bench --seconds nan", "--seconds"),
        ("bench --games 0", "number of games"),
        ("bench --observation all", "'table', 'recall', 'belief'"),
        ("soak --moves 3", "--moves"),
        ("soak --table easy --hand-size 1", "--hand-size does not agree with --table easy"),
        ("soak --top-number 3 --hand-size 4", "the deck has only 9"),
        ("soak --moves 100.5", "--moves"),
        ("soak --moves inf", "--moves"),
        ("soak --moves 100 --seed -1", "seed"),
    ],
)
def test_bad_input_gets_one_line(words, cause, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(words.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_small_soak_passes_on_every_table(capsys):
    assert main(["soak", "--moves", "2.000001e6"]) == 0
    *rows, summary, _ = capsys.readouterr().out.splitlines()
    assert [row.split()[0] for row in rows] == list(TABLES)
    assert all(int(row.split()[3]) > 5 for row in rows)
    assert summary.startswith("2,000,001 moves")


def test_soak_and_bench_take_a_table_of_another_size(capsys):
    assert main(["soak", "--moves", "1e5", "--top-number", "4", "--players", "2"]) == 0
    assert capsys.readouterr().out.startswith("simple-2-top4-hand4-win3 ")
    assert (
        main(
            [
                "bench",
                "--seconds",
                "0.01",
                "--games",
                "8",
                "--table",
                "spicy-4-teams-top6",
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["table"] == "spicy-4-teams-top6-hand4"


def losing_a_card(state, action, step=rules.step):
    step(state, action)
    if state.public.turn == 5:
        state.hands[1, state.hands[1].argmax()] -= 1


def showing_the_second_card(hand, depth, from_high_end, card_at=rules.card_at):
    return card_at(hand, depth + 1, from_high_end)


def getting_stuck(public, hand, action, is_legal=rules.is_legal):
    return public.turn < 5 and is_legal(public, hand, action)


def winning_at_once(state, action, step=rules.step):
    step(state, action)
    state.public.phase, state.public.deciding_side = soak.OVER, 0


@pytest.mark.parametrize(
    ("faults", "invariant"),
    [
        ([(soak, "step", losing_a_card)], "cards are conserved"),
        ([(rules, "card_at", showing_the_second_card)], "hands are sorted"),
        ([(soak, "is_legal", getting_stuck)], "a legal move exists"),
        (
            [(soak, "step", winning_at_once), (soak, "payoff", lambda _, seat: float(seat == 0))],
            "payoffs sum to zero",
        ),
    ],
)
def test_soak_catches_a_planted_fault(faults, invariant, monkeypatch, capsys):
    # Interpreted, the kernel calls whatever the modules hold now.
    monkeypatch.setattr(soak, "_play_until", getattr(soak._play_until, "py_func", soak._play_until))
    assert main(["soak", "--moves", "320"]) == 0
    for fault in faults:
        monkeypatch.setattr(*fault)
    assert main(["soak", "--moves", "320"]) == 1
    assert f"'{invariant}' failed on simple-3 with seed 0, after move" in capsys.readouterr().err
