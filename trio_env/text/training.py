"""Probe positions as prompts with their right answers, and the reward for a reply."""

import itertools
import json
import os
from collections.abc import Sequence
from typing import Any

from trio_env._util.checks import check_choice, check_int
from trio_env._util.files import replacing, user_path
from trio_env.arena import probe_positions
from trio_env.engine.settings import Settings
from trio_env.text.moves import BadReply, move_name, named_move
from trio_env.text.prompts import MEMORIES, VERSION, Messages, messages_for

MAX_PROMPTS = 100_000_000


def write_prompts(
    path: str | os.PathLike[str],
    count: int,
    table: Settings | str = "simple-3",
    *,
    memory: str = "history",
    seed: int = 0,
) -> None:
    """Write positions of the memory probe as JSON Lines. None of them is in the scored set.

    Each line has the `"prompt"` as chat messages, the names of the right moves as `"answers"`, the
    `"age"` of the card in turns, and the `"version"` of the wording.

    Args:
        path: A new file. Missing folders are made.
        count: The number of positions.
        table: The table, as a `Settings` or its name.
        memory: How much the prompts tell of the past, as in `describe`.
        seed: Another seed gives other positions.

    Raises:
        ValueError: If an argument is not valid, or the file exists already.
        OSError: If the file cannot be written.
    """
    check_choice("memory", memory, MEMORIES)
    count, target = check_int("count", count, 1, MAX_PROMPTS), user_path(path)
    if os.path.lexists(target):
        raise ValueError(f"{path} exists already: choose another name, or delete it")
    positions = itertools.islice(probe_positions(table, seed), count)
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target, lambda _: False) as file:
        for view, answers, age in positions:
            line = {
                "prompt": messages_for(view, memory),
                "answers": [move_name(view, action) for action in answers],
                "age": age,
                "version": VERSION,
            }
            file.write(f"{json.dumps(line)}\n".encode())


def probe_reward(
    completions: Sequence[str | Messages], answers: Sequence[Sequence[str]], **_: Any
) -> list[float]:
    """Pay 1 for each reply that names a right move, and 0 for any other.

    It reads a reply as `parse_move` does. TRL's `GRPOTrainer` takes it as a reward function.

    Args:
        completions: The replies, each as text or as chat messages that end with the reply.
        answers: For each reply, the `"answers"` of its line from `write_prompts`.
        **_: The other columns that a trainer passes. They are ignored.

    Returns:
        A reward for each reply.

    Raises:
        ValueError: If the two lists differ in length.
    """
    return [_reward(*pair) for pair in zip(completions, answers, strict=True)]


def _reward(completion: str | Messages, answers: Sequence[str]) -> float:
    reply = completion if isinstance(completion, str) else completion[-1]["content"] or ""
    try:
        return float(named_move(reply) in list(answers))
    except BadReply:
        return 0.0
