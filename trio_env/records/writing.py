"""Writing files of records, so that no other file and no earlier game is spoilt."""

import contextlib
import itertools
import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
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
        if isinstance(records, Sequence):
            return _append(file, _lines(records))
        # These may still have to be played, and no other writer should wait for that.
        return sum(_append(file, [line]) for line in _lines(records))


def replace_records(
    path: Path, records: Iterable[GameRecord], may_replace: Callable[[Path], bool]
) -> int:
    """`may_replace` is asked at the end, since a file may appear while the games are played."""
    with path.open("ab") if _is_stream(path) else replacing(_real_path(path), may_replace) as file:
        count = 0
        for line in _lines(records):
            file.write(line)
            count += 1
        return count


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
    with path.open("rb") as file, contextlib.suppress(ValueError):  # a line too long for a record
        lines = (text for _, text in numbered_lines(file, str(path)))
        if (first := next(lines, None)) is None:
            return False
        head = itertools.islice(itertools.chain([first], lines), _LINES_TO_TELL_BY)
        # A lone brace could be a record's start, but it is how other JSON files begin.
        if first[:1] == b"{" and any(text != b"{" and looks_like_record(text) for text in head):
            return True
    raise ValueError(
        f"{path} is not a file of game records, so it is left as it is: choose another name"
    )


def _is_for_records(path: Path) -> bool:
    try:
        _holds_games(path)
    except ValueError:
        return False
    return True


def _append(file: BinaryIO, lines: Iterable[bytes]) -> int:
    """Under a lock on the file. A line that cannot be written whole is taken back."""
    filelock.lock_descriptor(file.fileno(), poll_interval=0.001)
    try:
        size, count = _end_last_line(file), 0
        for line in lines:
            try:
                rest = line
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError as error:
                file.truncate(size)
                error.filename = file.name
                raise
            size, count = size + len(line), count + 1
        return count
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


def _lines(records: Iterable[GameRecord]) -> Iterator[bytes]:
    for number, record in enumerate(checked_records(records), 1):
        line = f"{to_line(record)}\n".encode()
        if len(line) > MAX_LINE_BYTES:
            raise ValueError(f"record {number} is over the limit of {MAX_LINE_BYTES >> 20} MiB")
        yield line
