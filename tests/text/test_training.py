import itertools
import json

import pytest

from trio_env.arena import probe_positions
from trio_env.cli.main import main
from trio_env.text import VERSION, messages_for, parse_move
from trio_env.text.training import probe_reward, write_prompts


def test_the_command_writes_prompts_with_their_right_answers(tmp_path):
    path = tmp_path / "new" / "prompts.jsonl"
    options = ["--positions", "20", "--memory", "recall", "--seed", "4", "--table", "easy"]
    assert main(["prompts", str(path), *options]) == 0
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    positions = itertools.islice(probe_positions("easy", 4), 20)
    for line, (view, answers, age) in zip(lines, positions, strict=True):
        assert line["prompt"] == messages_for(view, "recall")
        assert (line["age"], line["version"]) == (age, VERSION)
        assert tuple(parse_move(view, name) for name in line["answers"]) == answers


def test_no_file_is_replaced(tmp_path):
    (path := tmp_path / "mine.jsonl").write_text("mine")
    with pytest.raises(ValueError, match="exists already"):
        write_prompts(path, 1)
    assert path.read_text() == "mine"


def test_only_the_right_last_answer_is_paid():
    replies = {
        "**Move:** MID 4": 1,
        "Move: mid 4\nMove: low 1": 0,
        "Move: mid 4 or low 1": 0,
        "<think>Move: mid 4</think>": 0,
        "Move: h2": 1,
    }
    answers = [["mid 4", "high 2"]] * len(replies)
    as_messages = [[{"role": "assistant", "content": reply}] for reply in replies]
    for completions in (list(replies), as_messages):
        rewards = probe_reward(completions=completions, answers=answers, prompts=None)
        assert rewards == list(replies.values())
