import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from trio_env import Game
from trio_env._util.extras import require
from trio_env.arena import evaluate, suites
from trio_env.arena.running.store import Store
from trio_env.cli.main import COMMANDS, main
from trio_env.records import GameRecord, write_records

pytestmark = pytest.mark.usefixtures("elsewhere", "few_draws")


@pytest.fixture
def trio(capfd):
    def run(line):
        try:
            code = main(line.split(" "))
        except SystemExit as exit:
            code = exit.code
        return code, *capfd.readouterr()

    return run


def test_eval_prints_one_json_object_even_if_the_agent_prints(trio):
    agent = "tests.arena.agents:Chatty"
    code, printed, errors = trio(
        f"eval {agent} --against memory --players 4 --mode spicy --teams --deals 3 --seed 5 --json"
    )
    result, expected = json.loads(printed), evaluate(agent, "memory", "spicy-4-teams", 3, 5)
    assert (code, result["games"], result["fair_share"], result["truncated"]) == (0, 6, 0.5, 0)
    assert (result["win_rate"], tuple(result["ci95"])) == (expected.win_rate, expected.ci95)
    assert result["mean_moves"] == expected.mean_moves
    assert "thinking" in errors
    assert "helping" in errors


@pytest.mark.parametrize(
    "command", ["tournament {} memory", "score {}", "crossplay {} memory", "diagnose {}"]
)
def test_no_childs_output_gets_into_any_commands_json(command, trio, monkeypatch):
    monkeypatch.setitem(suites.SUITES, suites.DEFAULT_SUITE, suites.Suite(("simple-3",), deals=1))
    short = "" if "score" in command else " --deals 1 --max-turns 3"
    line = f"{command.format('tests.arena.agents:Chatty')}{short} --workers 1 --json"
    code, printed, errors = trio(line)
    assert (code, json.loads(printed)["version"], "helping" in errors) == (0, 1, True)


@pytest.mark.slow
def test_nor_does_what_is_printed_on_import_in_a_worker_or_on_exit():
    Path("loud.py").write_text(
        "import atexit, os\nfrom tests.arena.agents import Chatty\n"
        "os.system('echo importing')\natexit.register(print, 'leaving')"
    )
    line = "eval loud:Chatty --against memory --deals 26 --max-turns 2 --workers 2 --json"
    command = [sys.executable, "-m", "trio_env.cli.main", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["games"] == 78
    assert all(word in done.stderr for word in ("importing", "helping", "leaving"))


def test_eval_says_which_side_of_the_fair_share_it_is(trio):
    assert "above the fair share of 33.3%" in trio("eval memory --against random --deals 20")[1]
    assert "below the fair share of 33.3%" in trio("eval random --against memory --deals 20")[1]
    assert "not clearly off the fair" in trio("eval memory --against memory --deals 2")[1]


def test_tournament_prints_its_tables_and_never_reuses_a_folder_unasked(trio, elsewhere):
    for _ in range(2):
        code, printed, _ = trio("tournament random memory --tables simple-3,nana-2 --deals 20")
    assert code == 0
    assert all(part in printed for part in ("simple-3:", "nana-2:", "Ratings over 2 tables"))
    assert ["memory", "random", "yes"] in [line.split()[:3] for line in printed.splitlines()]
    assert ["memory", "random", "all", "none"] in [line.split() for line in printed.splitlines()]
    assert len(list(elsewhere.glob("runs/*/report.html"))) == 2


def test_score_is_the_mean_multiple_of_the_fair_share(trio, monkeypatch):
    small = suites.Suite(("simple-3", "simple-4-teams"), deals=20)
    monkeypatch.setitem(suites.SUITES, suites.DEFAULT_SUITE, small)
    result = json.loads(trio("score memory --json")[1])
    multiples = [match["win_rate"] / match["fair_share"] for match in result["matches"]]
    assert result["score"] == pytest.approx(sum(multiples) / 6)
    assert result["ci95"][0] < result["score"] < result["ci95"][1]
    assert f"memory scores {result['score']:.3f}" in trio("score memory")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval bayse", "did you mean 'bayes'"),
        ("eval \x1b[2J[bold]", r"unknown agent '\x1b[2J[bold]'"),
        ("eval nowhere:Bot", "No module named 'nowhere'"),
        ("eval memory --players 5 --teams", "must be one of 4, 6, not 5"),
        ("eval memory --deals -3", "deals must be a whole number"),
        ("eval tests.arena.agents:Illegal --against memory --deals 1", "of deal 0"),
        ("tournament memory", "2 to 64 agents"),
        ("tournament --tables simple3", "one of 'simple-3', 'simple-4'"),
        ("tournament --tables simple-3 --players 4", "either by --tables or by --players"),
        ("tournament --tables simple-4 --players 3", "either by --tables or by --players"),
        ("tournament --tables all simple3", "not 'simple3'"),
        ("tournament --out=", "out must be a path"),
        ("eval memory --partner bayes", "--partner needs --teams"),
        ("eval me=memory --against me=bayes", "'me' stands for both memory and bayes"),
        ("score bayes=memory", "'bayes' stands for both memory and bayes"),
        ("diagnose champion=memory", "stands for both memory and champion-v"),
        ("crossplay memory bayes --players 3", "must be one of 4, 6, not 3"),
        ("diagnose memory --coach bayse", "did you mean 'bayes'"),
        ("tournament --resume", "--resume needs the folder of the run"),
        ("eval memory@depth=3", "no argument 'depth'"),
        ("score memory --suite v9", "one of 'classic-v1', 'full-v1'"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(line, message, trio, elsewhere):
    code, printed, errors = trio(line)
    [error] = [line for line in errors.splitlines() if not line.startswith("Compiling")]
    assert (code, printed) == (1, "")
    assert message in error
    assert not list(elsewhere.iterdir())


@pytest.mark.parametrize(
    ("line", "right"),
    [("eval memory bayes", "--against"), ("score memory --deals 5", "--suite")],
)
def test_a_misplaced_word_is_answered_with_the_commands_own_flags(line, right, trio):
    code, _, errors = trio(line)
    assert (code, right in errors, "unrecognized arguments" in errors) == (2, True, True)


def test_a_tilde_that_names_no_home_is_part_of_the_name(trio, elsewhere):
    assert trio("eval memory --deals 1 --out ~no-such-user")[0] == 0
    assert (elsewhere / "~no-such-user" / "plan.json").exists()
    assert "~no-such-user/games: No such file" in trio("replay ~no-such-user/games")[2]


@pytest.mark.parametrize("command", ["eval memory", "tournament memory bayes", "score memory"])
def test_records_replace_no_file_but_the_arenas_own(command, trio, elsewhere):
    evaluate("memory", "memory", deals=1, records="mine.jsonl")
    write_records("mine.jsonl", [GameRecord.from_game(Game(seed=0))], append=True)
    Path("notes.txt").write_text("Buy milk")
    before = {path: path.read_bytes() for path in elsewhere.iterdir()}
    for path in before:
        code, _, errors = trio(f"{command} --records {path.name}")
        assert (code, "choose another name" in errors) == (1, True)
    assert {path: path.read_bytes() for path in elsewhere.iterdir()} == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("tournament memory bayes", "ratings.csv"),
        ("crossplay memory bayes", "crossplay.svg"),
        ("crossplay memory bayes", "crossplay.json"),
        ("diagnose memory", "examples.jsonl"),
        ("diagnose memory", "diagnosis.json"),
    ],
)
def test_a_name_that_the_results_need_is_refused_before_any_game(command, name, trio, elsewhere):
    evaluate("memory", "memory", deals=1, records=name)
    before = Path(name).read_bytes()
    assert f"has a {name} but no plan.json" in trio(f"{command} --out .")[2]
    assert "needs that name" in trio(f"{command} --out run --records run/{name}")[2]
    assert [path.read_bytes() for path in elsewhere.iterdir()] == [before]


def test_a_missing_extra_names_the_install_command(trio, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, _, errors = trio("eval memory --scheduler tcp://127.0.0.1:1")
    assert code == 1
    assert 'pip install ".[dask]"' in errors
    assert require("json", "dask") is json


def test_help_loads_no_heavy_library():
    script = (
        "import contextlib, sys\n"
        "from trio_env.cli.main import main\n"
        "for words in ([], ['eval', '-h'], ['tournament', '-h'], ['score', '-h']):\n"
        "    with contextlib.suppress(SystemExit): main(words)\n"
        "assert 'numba' not in sys.modules\n"
        "import trio_env.arena\n"
        "assert not {'torch', 'choix', 'jinja2', 'distributed', 'matplotlib'} & set(sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.returncode == 0, printed.stderr
    assert all(summary.split(",")[0] in printed.stdout for _, summary in COMMANDS.values())


@pytest.mark.parametrize(
    "line",
    [
        "eval {} --out=-run",
        "score {} --out ./-run",
        "tournament {} memory",
        "crossplay --against memory -- {} memory",
        "diagnose {} --coach memory",
    ],
)
def test_the_printed_command_resumes_the_users_own_agent(line, trio, monkeypatch):
    monkeypatch.setitem(suites.SUITES, suites.DEFAULT_SUITE, suites.Suite(("simple-3",), deals=1))
    name, rest = line.format("tests.arena.agents:Stubborn").split(" ", 1)
    short = "" if name == "score" else " --deals 1 --max-turns 3"

    def save_and_stop(*arguments, save=Store.save):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, "save", save_and_stop)
        code, _, errors = trio(f"{name} --workers 1{short} {rest}")
    _, *words = shlex.split(errors.partition("To resume: ")[2])
    assert code == 130
    code, _, errors = trio(" ".join(word for word in words if word != "--resume"))
    assert (code, "--resume" in errors, "a new folder" in errors) == (1, True, True)
    code, _, errors = trio(" ".join(words))
    assert (code, "Resuming: " in errors) == (0, True)
