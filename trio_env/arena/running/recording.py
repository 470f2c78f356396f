"""The arena's games as records, written over no games but its own."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from trio_env._native.structs import Array
from trio_env.arena.running.entrants import what_names_stand_for
from trio_env.arena.running.matches import Answer, Match, Shard
from trio_env.arena.running.store import FOLDER_NAMES, Store
from trio_env.engine.state import FORFEIT
from trio_env.records import GameRecord
from trio_env.records.files import numbered_lines
from trio_env.records.writing import check_records_path, replace_records

_OUR_INFO = {"seed", "deal", "side"}


def record_of(
    match: Match, game: int, moves: Array, ending: int, answers: Sequence[Answer], **info: Any
) -> GameRecord:
    """Games are counted deal by deal, and within a deal by seating."""
    deal, seating = divmod(game, match.seatings)
    names = [
        match.players[one].name for one in Shard(match, range(deal, deal + 1)).players[seating]
    ]
    info = {"seed": match.seed, "deal": deal, "side": int(match.agent_sides[seating])} | info
    if stands_for := what_names_stand_for(match.entrants):
        info["stands_for"] = stands_for
    replies: dict[int, list[str]] = defaultdict(list)
    for one in answers:
        replies[one.move] += [reply.text for reply in one.decision.replies]
    cards, forfeit = match.deal(deal), ending == FORFEIT
    return GameRecord(match.settings, cards, moves.tolist(), names, info, forfeit, replies)


def stored_records(matches: Sequence[Match], store: Store) -> Iterator[GameRecord]:
    for shard in (shard for match in matches for shard in match.shards()):
        if (outcomes := store.load(shard)) is None:
            raise ValueError("a shard was changed on disk during the run: run it again")
        for game, played in enumerate(outcomes.by_game(), shard.first_game):
            yield record_of(shard.match, game, *played)


def check_replaceable(path: Path, out: Path | None = None, writes: Sequence[str] = ()) -> None:
    """Before the games, so that they are not played in vain. Our own can be played again."""
    if out is not None:
        target, folder = path.resolve(), out.resolve()
        if folder.is_relative_to(target) or any(
            target.is_relative_to(folder / name) for name in (*FOLDER_NAMES, *writes)
        ):
            raise ValueError(f"cannot write records to {path}: the run's folder needs that name")
    if path.is_dir():
        raise ValueError(f"cannot write records to {path}: it is a folder")
    if check_records_path(path) and not _holds_only_ours(path):
        raise ValueError(
            f"{path} holds games that the arena did not play, and its records would replace "
            "them: choose another name"
        )


def write_games(path: Path, records: Iterable[GameRecord]) -> None:
    replace_records(path, records, _holds_only_ours)


def _holds_only_ours(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            lines = numbered_lines(file, str(path))
            return all(json.loads(text)["info"].keys() >= _OUR_INFO for _, text in lines)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
