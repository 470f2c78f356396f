"""Writing files of records, so that no other file and no earlier game is spoilt."""

import functools
import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import filelock

from trio_env._util.files import replacing, user_path
from trio_env.records.files import MAX_LINE_BYTES, PathLike, numbered_lines
from trio_env.records.lines import is_partial, looks_like_record, to_line
from trio_env.records.record import GameRecord, checked_records

_LINES_TO_TELL_BY = 10

_log = logging.getLogger(__name__)


def write_records(path: PathLike, records: Iterable[GameRecord], append: bool = False) -> int:
    """Write records to a file, one game on each line.

    If writing fails, a file that was to be replaced stays as it was, and a file that was to grow
    has only whole lines. Several processes may append to one file at once.

    Args:
        path: The file. Missing folders are made.
        records: The records. They may be made while they are written, as by `self_play`.
        append: Whether to add to the games in the file, in place of replacing them.

    Returns:
        The number of records that were written.

    Raises:
        ValueError: If the file holds something other than records, or a record's `info` is not
            JSON or is too long.
        TypeError: If one of `records` is not a `GameRecord`.
        OSError: If the file cannot be written.
    """
    target = user_path(path)
    _holds_games(target)
    if not append or _is_stream(target):
        return replace_records(target, records, _is_for_records)
    with _real_path(target).open("a+b", buffering=0) as file:
        return _write(functools.partial(_append, file), records)


def replace_records(
    path: Path, records: Iterable[GameRecord], may_replace: Callable[[Path], bool]
) -> int:
    """`may_replace` is asked at the end, since a file may appear while the games are played."""
    with path.open("ab") if _is_stream(path) else replacing(_real_path(path), may_replace) as file:
        return _write(file.write, records)


def _is_stream(path: Path) -> bool:
    """Such as a pipe."""
    return path.exists() and not path.is_file()


def _real_path(path: Path) -> Path:
    """What a link points to. Its folder is made."""
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    return real


def check_records_path(path: PathLike) -> bool:
    """Refuse, before any game is played, a path that cannot take records.

    Return whether it holds games already.
    """
    target = user_path(path)
    try:
        if target.is_file() or target.is_dir():
            target.open("ab").close()
        elif not target.exists():
            tempfile.TemporaryFile(dir=_real_path(target).parent).close()
        return _holds_games(target)
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: PathLike, error: OSError) -> ValueError:
    return ValueError(f"cannot write records to {path}: {error.strerror or error}")


def _holds_games(path: Path) -> bool:
    """False for a missing or blank file, and a ValueError for one of another kind."""
    if not path.is_file():
        return False
    if not _is_for_records(path):
        raise ValueError(
            f"{path} is not a file of game records, so it is left as it is: choose another name"
        )
    return bool(_first_lines(path))


def _is_for_records(path: Path) -> bool:
    """Whether the file is blank or holds records, even damaged ones."""
    try:
        head = _first_lines(path)
    except ValueError:  # a line too long for any record
        return False
    # A lone brace could be a record's start, but it is how other JSON files begin.
    has_record = any(text != b"{" and looks_like_record(text) for text in head)
    return not head or (head[0].startswith(b"{") and has_record)


def _first_lines(path: Path) -> list[bytes]:
    with path.open("rb") as file:
        lines = numbered_lines(file, str(path))
        return [text for _, text in itertools.islice(lines, _LINES_TO_TELL_BY)]


def _append(file: BinaryIO, line: bytes) -> None:
    """The lock is held for one line only, so that no writer waits for another's games."""
    filelock.lock_descriptor(file.fileno(), poll_interval=0.001)
    try:
        size = _end_last_line(file)
        try:
            while line:
                line = line[file.write(line) :]
        except OSError as error:
            file.truncate(size)
            error.filename = file.name
            raise
    finally:
        filelock.unlock_descriptor(file.fileno())


def _end_last_line(file: BinaryIO) -> int:
    """An editor may leave out the last line break, and a killed writer the rest of its line.

    Return the file's size.
    """
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return size
    start = file.seek(max(size - MAX_LINE_BYTES, 0))
    tail = file.read(size - start).rpartition(b"\n")[2]
    if not is_partial(tail):
        return size + file.write(b"\n")
    _log.warning("%s ended in a part of a record, which is now removed.", file.name)
    return file.truncate(size - len(tail))


def _write(put: Callable[[bytes], object], records: Iterable[GameRecord]) -> int:
    count = 0
    for count, record in enumerate(checked_records(records), 1):
        line = f"{to_line(record)}\n".encode()
        if len(line) > MAX_LINE_BYTES:
            raise ValueError(f"record {count} is over the limit of {MAX_LINE_BYTES >> 20} MiB")
        put(line)
    return count
