"""The commands with `chat`, against a stand-in server."""

import itertools
import json
import shlex
from pathlib import Path

import pytest

from tests.arena.running.test_store import posix_only, started
from tests.support.chat_server import ChatServer, legal_move
from trio_env.cli.main import main
from trio_env.records import read_records

pytestmark = pytest.mark.usefixtures("elsewhere")
SHORT = ["--against", "memory", "--deals", "2", "--max-turns", "9", "--concurrency", "3", "--json"]


def result_of(words, capsys):
    main(words)
    return json.loads(capsys.readouterr().out)


def test_a_failing_server_stops_the_run_and_the_printed_command_ends_it(capsys):
    calls = itertools.count()

    def answer(messages):
        return 500 if next(calls) == 12 else legal_move(messages)

    with ChatServer(answer) as server:
        command = ["eval", f"{server.spec},retries=0", *SHORT, "--records", "games.jsonl"]
        with pytest.raises(SystemExit):
            main(command)
        printed = capsys.readouterr()
        assert printed.out == "" and "500" in printed.err
        again = printed.err.partition("To resume: ")[2].replace("retries=0", "timeout=900")
        resumed = result_of(shlex.split(again)[1:], capsys)
        calls_made = resumed["usage"][server.spec]["calls"]
        assert calls_made == len(server.requests) - 1
        assert resumed["forfeits"] == 0 and resumed == result_of(command, capsys)
    replies = [texts for record in read_records("games.jsonl") for texts in record.replies.values()]
    assert len(replies) == calls_made


@posix_only
@pytest.mark.slow
def test_a_kill_loses_only_the_calls_that_were_under_way(capsys):
    with ChatServer(delay=0.02) as server:
        command = ["eval", f"llm={server.spec}", *SHORT, "--workers", "2", "--out", "run"]
        with started(*command, until=lambda: len(server.requests) >= 25) as trio:
            trio.kill()
            trio.communicate(timeout=60)
        games = [json.loads(path.read_text()) for path in Path("run/shards").glob("*.json")]
        kept, before = sum(len(game["answers"]) for game in games), len(server.requests)
        assert kept >= before - 3 >= 22 and server.most_at_once <= 3
        resumed = result_of([*command, "--resume"], capsys)
        assert len(server.requests) - before == resumed["usage"]["llm"]["calls"] - kept
        assert resumed == result_of([*command[:-1], "unbroken"], capsys)
