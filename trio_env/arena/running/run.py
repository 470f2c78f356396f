"""`Run`: playing a list of matches, keeping their shards and resuming from them."""

import contextlib
import dataclasses
import logging
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from trio_env._util.checks import check_choice, check_int
from trio_env._util.files import user_path
from trio_env._util.processes import MAX_WORKERS
from trio_env.arena.running.calls import Caller
from trio_env.arena.running.matches import Match, Outcomes, Shard
from trio_env.arena.running.model_games import ModelGames
from trio_env.arena.running.recording import check_replaceable, stored_records, write_games
from trio_env.arena.running.store import Store
from trio_env.arena.running.tally import Tally
from trio_env.arena.running.workers import play_shards
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.records.files import PathLike

MAX_DEALS = 100_000_000  # of all matches together

Progress = Callable[[int, int], object]  # it is given the games played, and the games in all

_log = logging.getLogger(__name__)


class Run:
    """Where matches are played and kept. The arguments are those of `evaluate`."""

    def __init__(
        self,
        workers: int | None,
        scheduler: str | None,
        out: PathLike | None,
        resume: bool,
        records: PathLike | None,
        progress: Progress | None,
        illegal_action: str,
        caller: Caller,
    ) -> None:
        if workers is not None:
            check_int("workers", workers, 1, MAX_WORKERS)
        if scheduler is not None and workers not in (1, None):
            warnings.warn(
                "with a scheduler its own workers play, so workers is unused", stacklevel=3
            )
        if scheduler == "":
            raise ValueError("scheduler must be an address, such as tcp://HOST:PORT, not ''")
        check_choice("resume", resume, (False, True))
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        if resume and out is None:
            raise ValueError("resume=True needs the folder of the run as out")
        if progress is not None and not callable(progress):
            raise ValueError(
                f"progress must be a function of games played and in all, not {progress!r}"
            )
        self.out, self._records = _as_path("out", out), _as_path("records", records)
        self._workers, self._scheduler, self._resume = workers, scheduler, resume
        self._progress = progress or (lambda *_: None)
        self._illegal_action, self._caller = illegal_action, caller

    def play(
        self,
        matches: Sequence[Match],
        review: Callable[[Shard, Outcomes], None] = lambda *_: None,
        writes: Sequence[str] = (),
    ) -> list[Tally]:
        """A tally for each match.

        `review` is shown each shard once, in any order, whether it is played now or was stored.
        `writes` names the files that the caller will add to the run's folder.
        """
        if sum(match.deals for match in matches) > MAX_DEALS:
            raise ValueError(
                f"a run plays at most {MAX_DEALS:,} deals, over all its matches together"
            )
        if not any(match.has_model for match in matches):
            self._caller.check_unused()
        if self._records is not None:
            check_replaceable(self._records, self.out, writes)
        matches = list(map(self._as_played, matches))
        tallies = {match: Tally(match) for match in matches}

        def count(shard: Shard, outcomes: Outcomes) -> None:
            tallies[shard.match].add(shard, outcomes)
            review(shard, outcomes)

        with self._store(matches, writes) as store:
            self._play_rest(matches, store, count)
            if store and self._records is not None:
                write_games(self._records, stored_records(matches, store))
        return list(tallies.values())

    def _as_played(self, match: Match) -> Match:
        keep = match.keep_moves or self._records is not None
        return dataclasses.replace(match, keep_moves=keep, illegal_action=self._illegal_action)

    def _play_rest(
        self,
        matches: Sequence[Match],
        store: Store | None,
        count: Callable[[Shard, Outcomes], None],
    ) -> None:
        """Count the stored shards, then play the rest: first those that cost no calls."""
        free: list[Shard] = []
        paid: list[Shard] = []
        for shard in (shard for match in matches for shard in match.shards()):
            if store and (outcomes := store.load(shard)):
                count(shard, outcomes)
            else:
                (paid if shard.match.has_model else free).append(shard)
        games = ModelGames(paid, self._caller, store) if store else None
        if store and store.outdated:
            _log.warning("Playing %d shards again: damaged, or outdated.", len(store.outdated))
        total = sum(match.games for match in matches)
        played = (
            total - sum(shard.games for shard in free) - (len(games.unfinished) if games else 0)
        )
        self._progress(played, total)
        with contextlib.closing(play_shards(free, self._workers, self._scheduler)) as done:
            for shard, outcomes in done:
                if store:
                    store.save(shard, outcomes)
                count(shard, outcomes)
                played += shard.games
                self._progress(played, total)
        if games is None:  # a run with a model always has a store
            return
        with contextlib.closing(games.play()) as ended:
            for shard, whole in ended:
                if whole:
                    count(shard, whole)
                played += 1
                self._progress(played, total)

    @contextlib.contextmanager
    def _store(self, matches: Sequence[Match], writes: Sequence[str]) -> Iterator[Store | None]:
        if self.out is not None:
            yield Store(self.out, matches, self._resume, writes)
        elif any(match.has_model for match in matches):
            with _kept_on_failure() as spare:
                yield Store(spare, matches)
        elif self._records is not None:
            # Moves wait on disk, so that records come out in order and memory stays flat.
            with tempfile.TemporaryDirectory(prefix="trio-") as folder:
                yield Store(Path(folder), matches)
        else:
            yield None


@contextlib.contextmanager
def _kept_on_failure() -> Iterator[Path]:
    """A temporary folder for games that were paid for."""
    folder = Path(tempfile.mkdtemp(prefix="trio-"))
    try:
        yield folder
    except BaseException as error:
        if any(folder.glob("shards/*")):
            error.add_note(
                f"The games so far are kept in {folder}. To go on, give that folder as --out, "
                "with --resume (in Python, as out, with resume=True)"
            )
        else:
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)


def _as_path(name: str, path: object) -> Path | None:
    if path is None:
        return None
    if not isinstance(path, str | os.PathLike) or path == "":
        raise ValueError(f"{name} must be a path, not {path!r}")
    return user_path(path)
