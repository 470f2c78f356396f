"""Sharing shards out among this process, local workers or a Dask cluster."""

import contextlib
import dataclasses
import functools
import sys
import time
from collections.abc import Generator, Iterator

from trio_env import __version__
from trio_env._util.processes import can_start_processes, map_jobs, usable_cores
from trio_env.arena.running.matches import Match, Outcomes, Shard
from trio_env.arena.running.playing import play_shard

_SECONDS_TO_START_WORKERS = 1.5


def play_shards(
    shards: list[Shard], workers: int | None, scheduler: str | None
) -> Generator[tuple[Shard, Outcomes], None, None]:
    """In the order in which they finish. No `workers` means every core, if that pays."""
    processes = (workers or usable_cores()) if can_start_processes() else 1
    if not shards or (processes == 1 and scheduler is None):
        yield from ((shard, play_shard(shard)) for shard in shards)
        return
    matches = dict.fromkeys(shard.match for shard in shards)
    tables = {one: match.settings for match in matches for one in match.players}
    for entrant in tables:
        entrant.pack()
    play = functools.partial(_play_as_worker, __version__)
    if scheduler is not None:
        yield from map_jobs(play, shards, scheduler=scheduler)
        return
    for entrant, table in tables.items():
        if entrant.is_ours:  # compile what it needs here, or each worker would do so for itself
            one_turn = dataclasses.replace(table, max_turns=1)
            play_shard(Shard(Match(one_turn, entrant, (entrant,), deals=1, seed=0), range(1)))
    done = 0
    if workers is None:
        deadline = time.monotonic() + _SECONDS_TO_START_WORKERS
        while done < len(shards) and shards[done].match.is_batched and time.monotonic() < deadline:
            yield shards[done], play_shard(shards[done])
            done += 1
    if rest := shards[done:]:
        yield from map_jobs(play, rest, min(processes, len(rest)))


def _play_as_worker(version: str, shard: Shard) -> Outcomes:
    if version != __version__:
        raise ValueError("a worker has another version of trio-env than the one that this run uses")
    for entrant in shard.match.players:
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
