import contextlib
import errno
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.arena.support import SAMPLES, shards_in
from trio_env import Settings
from trio_env.arena import AgentFailure, diagnose, evaluate, tournament
from trio_env.arena.running import run as running
from trio_env.arena.running.store import read_shard
from trio_env.cli.main import main
from trio_env.records import read_records
from trio_env.registry import ALIASES

SAMPLE = SAMPLES / "run-v1"
KILLS = int(os.environ.get("TRIO_KILLS", 1))
COMMAND = ["tournament", "memory", "forgetful", "--deals", "1500", "--workers", "2"]
SHARDS = 12
pytestmark = pytest.mark.usefixtures("few_draws")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def unbroken(few_draws):
    return tournament(["memory", "forgetful"], deals=1500)


def assert_resumes(folder, unbroken):
    kept, progress = shards_in(folder), []
    resumed = tournament(
        ["memory", "forgetful"], deals=1500, out=folder, progress=lambda n, _: progress.append(n)
    )
    assert resumed == unbroken
    assert progress[0] == 750 * len(kept)
    assert kept.items() <= shards_in(folder).items()


@contextlib.contextmanager
def started(*arguments, until):
    """`trio`, which hears Ctrl-C also in a background job, and is not left behind."""
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from trio_env.cli.main import main; sys.exit(main())"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            while process.poll() is None and not until():
                time.sleep(0.01)
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("moment", range(KILLS))
def test_sigkill_at_a_random_moment_loses_no_finished_work(moment, elsewhere, unbroken):
    rng, folder = random.Random(moment), elsewhere / "run"
    shards = rng.randint(0, SHARDS)
    with started(*COMMAND, "--out", "run", until=lambda: len(shards_in(folder)) >= shards) as trio:
        # Before the first shard and after the last, there are the plan and the report to hit.
        time.sleep(rng.uniform(0, 0.02 if 0 < shards < SHARDS else 0.8))
        trio.kill()
        trio.communicate(timeout=60)  # the pipes close only once the workers have gone too
    assert len(shards_in(folder)) >= shards
    assert_resumes(folder, unbroken)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_a_run_that_is_told_to_stop_says_how_to_resume(stop, elsewhere, capsys):
    def kept():
        return list(elsewhere.glob("runs/*/shards/*.npz"))

    with started(*COMMAND[:4], "1000000", *COMMAND[5:], until=kept) as process:
        if stop == "kill":
            process.terminate()
        else:
            os.killpg(process.pid, signal.SIGINT)  # a terminal signals the workers too
        printed, errors = process.communicate(timeout=60)
    assert (process.returncode, printed) == (130, "")
    assert "Traceback" not in errors
    *_, interrupted, advice = errors.splitlines()
    assert interrupted == "trio: interrupted"
    words, games = shlex.split(advice.partition("To resume: ")[2]), 750 * len(kept())

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(running, "play_shards", interrupt)
        main(words[1:])
    assert f"Resuming: {games:,} of 6,000,000 games" in capsys.readouterr().err


@pytest.mark.parametrize("writes", [0, 5, SHARDS + 2])
def test_a_full_disk_loses_nothing(writes, tmp_path, monkeypatch, unbroken):
    room = iter(range(writes))

    def fill_up(descriptor):
        if next(room, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(os, "fsync", fill_up)
        tournament(["memory", "forgetful"], deals=1500, out=tmp_path)
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == writes
    assert_resumes(tmp_path, unbroken)


def test_damaged_and_misplaced_shards_are_played_again(tmp_path, unbroken, caplog):
    tournament(["memory", "forgetful"], deals=1500, out=tmp_path)
    cut, flipped, misplaced, source, *_ = sorted(shards_in(tmp_path))
    cut.write_bytes(cut.read_bytes()[:300])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 255
    flipped.write_bytes(content)
    shutil.copy(source, misplaced)
    assert tournament(["memory", "forgetful"], deals=1500, out=tmp_path) == unbroken
    assert "Playing 3 shards again" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed 0, not 1"),
        ({"deals": 5}, "deals 4, not 5"),
        ({"against": "random"}, r"agents \['memory', 'forgetful'\], not \['memory', 'random'\]"),
        ({"settings": "spicy-3"}, r"tables \['simple-3'\], not \['spicy-3'\]"),
        ({"settings": Settings(max_turns=9)}, "max_turns 10000, not 9"),
    ],
)
def test_a_folder_from_other_settings_is_refused_and_left_alone(change, message, tmp_path):
    run = {"agent": "memory", "against": "forgetful", "deals": 4, "out": tmp_path}
    evaluate(**run)
    before = shards_in(tmp_path), (tmp_path / "plan.json").read_bytes()
    with pytest.raises(ValueError, match=message):
        evaluate(**run | change)
    assert (shards_in(tmp_path), (tmp_path / "plan.json").read_bytes()) == before


@pytest.mark.parametrize("name", ["results.json", "plan.json"])
@pytest.mark.parametrize("content", [b"mine", b"[1]", b"{}", b"\xff"])
def test_a_folder_with_the_users_own_files_is_refused(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match="choose a new folder"):
        tournament(["memory", "forgetful"], deals=1, out=tmp_path)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(name, content)]


def test_a_mended_agent_replays_only_its_own_games(elsewhere, monkeypatch):
    monkeypatch.syspath_prepend(elsewhere)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(act):
        sys.modules.pop("my_bot", None)
        (elsewhere / "my_bot.py").write_text(f"class Bot:\n    def act(self, view): return {act}")
        return tournament(["memory", "forgetful", "my_bot:Bot"], deals=3, out="run", resume=True)

    with pytest.raises(AgentFailure, match="ZeroDivisionError"):
        run("1 / 0")
    kept = shards_in(elsewhere / "run")
    assert len(kept) == 1
    first = run("view.legal_actions[0]")
    after_mending = shards_in(elsewhere / "run")
    assert run("view.legal_actions[-1]") != first
    assert kept.items() < shards_in(elsewhere / "run").items() & after_mending.items()
    assert len(shards_in(elsewhere / "run").items() & after_mending.items()) == 2


def test_records_can_be_asked_for_on_resuming(tmp_path):
    result = evaluate("memory", "forgetful", deals=4, out=tmp_path)
    records = tmp_path / "games.jsonl"
    assert evaluate("memory", "forgetful", deals=4, out=tmp_path, records=records) == result
    assert len(read_records(records)) == 12


def test_a_folder_of_version_1_opens_also_as_notepad_saves_it(tmp_path):
    _, outcomes = read_shard(SAMPLE / "shards" / "0-0.npz")
    assert outcomes.winner.shape == (2, 3)
    assert len(outcomes.moves) == outcomes.num_moves.sum()
    plan = shutil.copytree(SAMPLE, tmp_path / "run") / "plan.json"
    plan.write_text(plan.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert json.loads(plan.read_bytes())["version"] == 1
    resumed = evaluate("memory", "forgetful", deals=2, out=plan.parent)
    assert resumed == evaluate("memory", "forgetful", deals=2)


def test_champion_stays_the_one_that_a_tournament_began_with(tmp_path, monkeypatch):
    agents = ["champion@temperature=0", "champion", "champion"]
    with monkeypatch.context() as earlier:
        earlier.setitem(ALIASES, "champion", "champion-v1")
        began = tournament(agents, deals=2, out=tmp_path)
    plan = json.loads((tmp_path / "plan.json").read_text())
    del plan["stands_for"]  # as the first release wrote it
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    assert tournament(agents, deals=2, out=tmp_path) == began


def test_a_folder_of_the_first_release_keeps_its_games_and_its_champion(tmp_path):
    folder = shutil.copytree(SAMPLE.with_name("run-0.1.0"), tmp_path / "run")
    kept = shards_in(folder)
    with pytest.raises(ValueError, match="must be named champion=champion-v1"):
        evaluate({"champion": "champion-v2"}, "memory", deals=2, out=folder)
    for agent in ("champion", {"champion": "champion-v1"}):
        resumed = evaluate(agent, "memory", deals=2, out=folder)
        assert resumed.stands_for == {"champion": "champion-v1"}
    assert shards_in(folder) == kept


def test_a_diagnosis_of_the_second_release_keeps_its_games(tmp_path):
    folder = shutil.copytree(SAMPLE.with_name("run-0.2.0"), tmp_path / "run")
    kept, run = shards_in(folder), {"agent": "memory", "against": "memory", "coach": "bayes"}
    with pytest.raises(ValueError, match="holds a run with agents"):
        diagnose(**run | {"against": "bayes"}, deals=1, out=folder)
    assert diagnose(**run, deals=1, out=folder) == diagnose(**run, deals=1)
    assert shards_in(folder) == kept
