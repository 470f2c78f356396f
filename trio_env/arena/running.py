"""Playing a list of matches: sharing out their shards, keeping them and resuming."""

import contextlib
import functools
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path

from trio_env.arena import digests
from trio_env.arena.entrants import check_names
from trio_env.arena.matches import Match, Outcomes, Shard, play_shard, warm_up
from trio_env.arena.options import RunOptions
from trio_env.arena.recording import check_replaceable, record_of
from trio_env.arena.results import Tally
from trio_env.arena.store import Store
from trio_env.arena.workers import MAX_WORKERS, map_jobs, usable_cores
from trio_env.records import GameRecord, write_records

MAX_DEALS = 100_000_000  # of all matches together
_SECONDS_TO_START_WORKERS = 1.5

_log = logging.getLogger(__name__)


def play_matches(
    matches: Sequence[Match],
    run: RunOptions,
    review: Callable[[Shard, Outcomes], None] = lambda *_: None,
    writes: Sequence[str] = (),
) -> list[Tally]:
    """`review` is shown each shard once, in any order, whether it is played now or was stored.

    `writes` names the files that the caller will add to the run's folder.
    """
    if sum(match.deals for match in matches) > MAX_DEALS:
        raise ValueError(f"a run plays at most {MAX_DEALS:,} deals, over all its matches together")
    check_names(one for match in matches for one in match.entrants)
    if run.records is not None:
        check_replaceable(run.records, run.out, writes)
    with _store_for(matches, run, writes) as store:
        tallies = {match: Tally(match) for match in matches}
        total, played, pending = sum(match.games for match in matches), 0, []
        for shard in (shard for match in matches for shard in match.shards()):
            if store and (outcomes := store.load(shard)):
                tallies[shard.match].add(shard, outcomes)
                review(shard, outcomes)
                played += shard.games
            else:
                pending.append(shard)
        if store and store.outdated:
            _log.warning("Playing %d shards again: damaged, or their code changed.", store.outdated)
        report = run.progress or (lambda *_: None)
        report(played, total)
        with contextlib.closing(_play(pending, run)) as finished:
            for shard, outcomes in finished:
                if store:
                    store.save(shard, outcomes)
                tallies[shard.match].add(shard, outcomes)
                review(shard, outcomes)
                played += shard.games
                report(played, total)
        if store and run.records is not None:
            write_records(run.records, _stored_records(matches, store))
    return list(tallies.values())


@contextlib.contextmanager
def _store_for(
    matches: Sequence[Match], run: RunOptions, writes: Sequence[str]
) -> Iterator[Store | None]:
    if run.out is not None:
        if unnamed := [one.name for match in matches for one in match.entrants if not one.is_named]:
            raise ValueError(
                "a run with a folder needs its agents as names, paths or module:factory, to know "
                f"them again on resuming: name the object, as in {{'mine': {unnamed[0]}(...)}}"
            )
        yield Store(run.out, matches, writes)
    elif run.records is not None:
        # Moves wait on disk, so that records come out in order and memory stays flat.
        with tempfile.TemporaryDirectory(prefix="trio-") as folder:
            yield Store(Path(folder), matches)
    else:
        yield None


def _play(shards: list[Shard], run: RunOptions) -> Generator[tuple[Shard, Outcomes], None, None]:
    workers, done = run.workers or usable_cores(), 0
    if not shards or (workers == 1 and run.scheduler is None):
        yield from map_jobs(play_shard, shards)
        return
    matches = dict.fromkeys(shard.match for shard in shards)
    tables = {one: match.settings for match in matches for one in match.entrants}
    for entrant in tables:
        entrant.pack()
    play = functools.partial(_play_as_worker, digests.PLAYING_CODE)
    if run.scheduler is not None:
        yield from map_jobs(play, shards, scheduler=run.scheduler)
        return
    for entrant, settings in tables.items():
        warm_up(entrant, settings)
    if run.workers is None:
        deadline = time.monotonic() + _SECONDS_TO_START_WORKERS
        while done < len(shards) and shards[done].match.is_batched and time.monotonic() < deadline:
            yield shards[done], play_shard(shards[done])
            done += 1
    if rest := shards[done:]:
        yield from map_jobs(play, rest, min(workers, len(rest), MAX_WORKERS))


def _play_as_worker(playing_code: str, shard: Shard) -> Outcomes:
    if playing_code != digests.PLAYING_CODE:
        raise ValueError("a worker has another version of trio-env than the one that this run uses")
    for entrant in shard.match.entrants:
        entrant.unpack()
    with _one_torch_thread():
        return play_shard(shard)


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Left to itself, a network would take every core in each worker."""
    with contextlib.ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def _stored_records(matches: Sequence[Match], store: Store) -> Iterator[GameRecord]:
    for shard in (shard for match in matches for shard in match.shards()):
        if (outcomes := store.load(shard)) is None:
            raise ValueError("a shard was changed on disk during the run: run it again")
        for game, moves in enumerate(outcomes.moves_by_game(), shard.first_game):
            yield record_of(shard.match, game, moves)
