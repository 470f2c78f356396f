"""Files of records, in JSON Lines."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from trio_env.engine.settings import check_whole
from trio_env.records.lines import from_line, to_line
from trio_env.records.record import GameRecord

MAX_LINE_BYTES = 8 * 2**20
MAX_BROWSED_BYTES, MAX_BROWSED_GAMES = 512 * 2**20, 1_000_000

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


def _numbered_lines(file: BinaryIO, name: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered as an editor does."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise _damaged(name, number, f"over the limit of {MAX_LINE_BYTES >> 20} MiB a line")
        try:
            text = line.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise _damaged(name, number, "not UTF-8 text; save the file as UTF-8") from None
        if text:
            yield number, text


def _parse(name: str, number: int, text: str) -> GameRecord:
    try:
        return from_line(text)
    except ValueError as error:
        raise _damaged(name, number, str(error)) from None


def _damaged(name: str, number: int, cause: str) -> ValueError:
    return ValueError(f"{name}, line {number}: {cause:.400}")


def iter_records(path: PathLike) -> Iterator[GameRecord]:
    """The records one at a time, for a file of any size."""
    with Path(path).expanduser().open("rb") as file:
        for number, text in _numbered_lines(file, str(path)):
            yield _parse(str(path), number, text)


def read_records(path: PathLike) -> list[GameRecord]:
    """Every record, each checked by playing it. A ValueError names the line and the cause."""
    return list(iter_records(path))


class RecordFile:
    """A file to browse. It opens at once, since a game is checked only when it is asked for."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self._lines: list[tuple[int, str]] = []
        size = 0
        for number, text in _numbered_lines(file, name):
            self._lines.append((number, text))
            size += len(text)
            if size > MAX_BROWSED_BYTES or len(self._lines) > MAX_BROWSED_GAMES:
                raise ValueError(
                    f"{name} is over the limit of {MAX_BROWSED_BYTES >> 20} MiB or "
                    f"{MAX_BROWSED_GAMES:,} games for viewing: copy a part to a new file"
                )
        if not self._lines:
            raise ValueError(f"{name} holds no games")

    def __len__(self) -> int:
        return len(self._lines)

    def game(self, number: int) -> GameRecord:
        """Counted from 1."""
        number = check_whole(f"the game to show from {self.name}", number, 1, len(self))
        return _parse(self.name, *self._lines[number - 1])
