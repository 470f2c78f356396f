"""Files of records, in JSON Lines."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from trio_env.records.lines import from_line, to_line
from trio_env.records.record import GameRecord

MAX_LINE_BYTES = 8 * 2**20

PathLike = str | os.PathLike[str]


def write_records(path: PathLike, records: Iterable[GameRecord], append: bool = False) -> int:
    """Return how many were written. A file that is replaced stays whole if this fails."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    target.parent.mkdir(parents=True, exist_ok=True)
    if append or (target.exists() and not target.is_file()):
        with target.open("a+b" if target.is_file() else "ab") as file:
            _finish_last_line(file)
            return _write(file, records)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            count = _write(file, records)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return count


def _finish_last_line(file: BinaryIO) -> None:
    """Editors may save a file without its last line break."""
    if file.readable() and file.tell():
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            file.write(b"\n")


def _write(file: BinaryIO, records: Iterable[GameRecord]) -> int:
    count = 0
    for record in records:
        line = f"{to_line(record)}\n".encode()
        if len(line) > MAX_LINE_BYTES:
            raise ValueError(f"record {count + 1} is over the limit of {MAX_LINE_BYTES >> 20} MiB")
        file.write(line)
        count += 1
    return count


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The lines of a file that are not blank, numbered as an editor does."""
    with Path(path).expanduser().open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise _damaged(path, number, f"over the limit of {MAX_LINE_BYTES >> 20} MiB a line")
            try:
                text = line.decode("utf-8-sig").strip()
            except UnicodeDecodeError:
                raise _damaged(path, number, "not UTF-8 text; save the file as UTF-8") from None
            if text:
                yield number, text


def parse_line(path: PathLike, number: int, text: str) -> GameRecord:
    try:
        return from_line(text)
    except ValueError as error:
        raise _damaged(path, number, str(error)) from None


def _damaged(path: PathLike, number: int, cause: str) -> ValueError:
    return ValueError(f"{os.fspath(path)}, line {number}: {cause}")


def iter_records(path: PathLike) -> Iterator[GameRecord]:
    """The records one at a time, for a file of any size."""
    for number, text in numbered_lines(path):
        yield parse_line(path, number, text)


def read_records(path: PathLike) -> list[GameRecord]:
    """Every record, each checked by playing it. A ValueError names the line and the cause."""
    return list(iter_records(path))
