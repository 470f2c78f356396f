"""Writing files of records, so that no other file and no earlier game is spoilt."""

import itertools
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from trio_env._util.files import replacing, user_path
from trio_env.records.files import MAX_LINE_BYTES, PathLike, numbered_lines
from trio_env.records.lines import is_cut_off, looks_like_record, to_line
from trio_env.records.record import GameRecord, checked_records

_LINES_TO_TELL_BY = 10
_SECONDS_TO_END_A_LINE = 0.1  # for another process that is just writing it

_log = logging.getLogger(__name__)


def write_records(path: PathLike, records: Iterable[GameRecord], append: bool = False) -> int:
    """Return how many were written. A file that holds something else is refused.

    If this fails, a file that is replaced stays as it was, and one that grows has whole lines.
    """
    target = user_path(path)
    if target.exists() and not target.is_file():  # such as a pipe
        with target.open("ab") as stream:
            return _write(stream.write, records)
    _holds_games(target)
    target = Path(os.path.realpath(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    if not append:
        with replacing(target) as draft:
            return _write(draft.write, records)
    with target.open("a+b", buffering=0) as file:
        _finish_last_line(file)
        return _write(lambda line: _append_whole(file, line), records)


def check_records_path(path: PathLike) -> bool:
    """Refuse, before any game is played, a path that cannot take records.

    Return whether it holds games already.
    """
    target = user_path(path)
    try:
        if target.is_file() or target.is_dir():
            target.open("ab").close()
        elif not target.exists():
            folder = Path(os.path.realpath(target)).parent
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        return _holds_games(target)
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: PathLike, error: OSError) -> ValueError:
    return ValueError(f"cannot write records to {path}: {error.strerror or error}")


def _holds_games(path: Path) -> bool:
    """False for a missing or blank file, and a ValueError for one of another kind."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        lines = (text for _, text in numbered_lines(file, str(path)))
        try:
            if (first := next(lines, None)) is None:
                return False
            head = itertools.islice(itertools.chain([first], lines), _LINES_TO_TELL_BY)
            # A lone brace could be a record's start, but it is how other JSON files begin.
            if first[0] == "{" and any(text != "{" and looks_like_record(text) for text in head):
                return True
        except ValueError:  # a line too long for any record
            pass
    raise ValueError(
        f"{path} is not a file of game records, so it is left as it is: choose another name"
    )


def _finish_last_line(file: BinaryIO) -> None:
    """An editor may leave out the last line break, and a killed writer the rest of its line."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return
    start = file.seek(max(size - MAX_LINE_BYTES, 0))
    tail = file.read(size - start).rpartition(b"\n")[2]
    if not is_cut_off(tail.decode(errors="replace")):
        _append_whole(file, b"\n")
        return
    time.sleep(_SECONDS_TO_END_A_LINE)
    if file.seek(0, os.SEEK_END) == size:
        file.truncate(size - len(tail))
        _log.warning("%s ended in a part of a record, which is now removed.", file.name)


def _append_whole(file: BinaryIO, line: bytes) -> None:
    """One unbuffered write, so that the lines of several processes do not mix."""
    written = 0
    try:
        while written < len(line):
            written += file.write(line[written:])
    except OSError as error:
        if written:
            file.truncate(file.tell() - written)
        error.filename = file.name
        raise


def _write(put: Callable[[bytes], object], records: Iterable[GameRecord]) -> int:
    count = 0
    for count, record in enumerate(checked_records(records), 1):
        line = f"{to_line(record)}\n".encode()
        if len(line) > MAX_LINE_BYTES:
            raise ValueError(f"record {count} is over the limit of {MAX_LINE_BYTES >> 20} MiB")
        put(line)
    return count
