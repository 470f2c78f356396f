"""Playing a list of matches: sharing out their shards, keeping them and resuming."""

import contextlib
import functools
import logging
import os
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trio_env.arena.entrants import playing_code_sha256
from trio_env.arena.matches import Match, Outcomes, Shard, play_shard, warm_up
from trio_env.arena.results import Tally
from trio_env.arena.store import Store
from trio_env.arena.workers import MAX_WORKERS, map_jobs, usable_cores
from trio_env.engine.settings import check_whole

if TYPE_CHECKING:
    from trio_env.records import GameRecord

MAX_DEALS = 100_000_000  # of all matches together
_SECONDS_TO_START_WORKERS = 1.5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Running:
    """How matches are run. Nothing here changes a result."""

    workers: int | None = 1  # None: every core, if the work is long enough to pay for that
    scheduler: str | None = None  # a Dask scheduler's address, instead of local workers
    out: str | os.PathLike[str] | None = None  # a folder that keeps shards, to resume from
    records: str | os.PathLike[str] | None = None  # a file for the record of every game
    progress: Callable[[int, int], object] | None = None  # called with games played and in all

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_whole("workers", self.workers, 1, MAX_WORKERS)


def play_matches(matches: Sequence[Match], running: Running) -> list[Tally]:
    if sum(match.deals for match in matches) > MAX_DEALS:
        raise ValueError(f"a run plays at most {MAX_DEALS:,} deals, over all its matches together")
    if running.records is not None:
        _check_writable(Path(running.records).expanduser())
    with _store_for(matches, running) as store:
        tallies = {match: Tally(match) for match in matches}
        total, played, pending = sum(match.games for match in matches), 0, []
        for shard in (shard for match in matches for shard in match.shards()):
            if store and (outcomes := store.load(shard)):
                tallies[shard.match].add(shard, outcomes)
                played += shard.games
            else:
                pending.append(shard)
        if store and store.outdated:
            _log.warning("Playing %d shards again: damaged, or their code changed.", store.outdated)
        report = running.progress or (lambda *_: None)
        report(played, total)
        with contextlib.closing(_play(pending, running)) as finished:
            for shard, outcomes in finished:
                if store:
                    store.save(shard, outcomes)
                tallies[shard.match].add(shard, outcomes)
                played += shard.games
                report(played, total)
        if store and running.records is not None:
            from trio_env.records import write_records

            write_records(running.records, _records(matches, store))
    return list(tallies.values())


def _check_writable(path: Path) -> None:
    """Before the games, so that they are not played in vain."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write records to {path}: it is a folder, or read-only")


@contextlib.contextmanager
def _store_for(matches: Sequence[Match], running: Running) -> Iterator[Store | None]:
    if running.out is not None:
        if not all(one.has_spec for match in matches for one in match.entrants):
            raise ValueError(
                "a run with a folder needs its agents as names, paths or module:factory: "
                "on resuming, nothing would show whether an object is still the same agent"
            )
        yield Store(Path(running.out).expanduser(), matches)
    elif running.records is not None:
        # Moves wait on disk, so that records come out in order and memory stays flat.
        with tempfile.TemporaryDirectory(prefix="trio-") as folder:
            yield Store(Path(folder), matches)
    else:
        yield None


def _play(shards: list[Shard], running: Running) -> Generator[tuple[Shard, Outcomes], None, None]:
    if shards and running.scheduler is not None:
        play = functools.partial(_play_if_code_is, playing_code_sha256())
        yield from map_jobs(play, shards, scheduler=running.scheduler)
        return
    workers, done = running.workers or usable_cores(), 0
    if workers > 1:
        matches = {shard.match for shard in shards}
        tables = {one: match.settings for match in matches for one in match.entrants}
        for entrant, settings in tables.items():
            warm_up(entrant, settings)
    if running.workers is None:
        deadline = time.monotonic() + _SECONDS_TO_START_WORKERS
        while done < len(shards) and shards[done].match.is_batched and time.monotonic() < deadline:
            yield shards[done], play_shard(shards[done])
            done += 1
    if rest := shards[done:]:
        yield from map_jobs(play_shard, rest, min(workers, len(rest), MAX_WORKERS))


def _play_if_code_is(expected: str, shard: Shard) -> Outcomes:
    if playing_code_sha256() != expected:
        raise ValueError("a worker of the cluster has another version of trio-env than this one")
    return play_shard(shard)


def _records(matches: Sequence[Match], store: Store) -> Iterator["GameRecord"]:
    from trio_env.records import GameRecord

    for match in matches:
        for shard in match.shards():
            if (outcomes := store.load(shard)) is None:
                raise ValueError("a shard was changed on disk during the run: run it again")
            games = iter(np.split(outcomes.moves, outcomes.num_moves.cumsum()))
            for number, lineups in zip(shard.deals, match.lineups(shard.deals), strict=True):
                deal = match.deal(number)
                for side, lineup in zip(match.agent_sides.tolist(), lineups, strict=True):
                    names = [match.entrants[index].name for index in lineup]
                    info = {"seed": match.seed, "deal": number, "side": side}
                    yield GameRecord(match.settings, deal, next(games).tolist(), names, info)
