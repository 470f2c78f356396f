"""Reading files of records, in JSON Lines."""

import codecs
import functools
import hashlib
import itertools
import logging
import math
import os
from collections.abc import Iterator
from typing import BinaryIO

from trio_env._util.checks import check_int
from trio_env._util.files import user_path
from trio_env.records.lines import from_line, looks_like_record
from trio_env.records.record import GameRecord
from trio_env.records.summary import Summary, summarise

MAX_LINE_BYTES = 8 * 2**20
MAX_BROWSED_BYTES, MAX_BROWSED_GAMES = 512 * 2**20, 1_000_000
_LINES_TO_TRY = 1000  # for a first game that is whole

PathLike = str | os.PathLike[str]

_log = logging.getLogger(__name__)


def numbered_lines(
    file: BinaryIO, name: str, size: float = math.inf
) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank and start within `size` bytes, numbered as an editor does."""
    number = 0
    while size > 0 and (line := file.readline(MAX_LINE_BYTES + 1)):
        number, size = number + 1, size - len(line)
        if len(line) > MAX_LINE_BYTES:
            raise _damaged(name, number, f"over the limit of {MAX_LINE_BYTES >> 20} MiB a line")
        if text := line.removeprefix(codecs.BOM_UTF8).strip():
            yield number, text


def _parse(name: str, number: int, text: bytes) -> GameRecord:
    try:
        return from_line(text.decode())
    except UnicodeDecodeError:
        raise _damaged(name, number, "not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise _damaged(name, number, str(error)) from None


def _damaged(name: str, number: int, cause: str) -> ValueError:
    return ValueError(f"{name}, line {number}: {cause:.400}")


def iter_records(path: PathLike, *, skip_damaged: bool = False) -> Iterator[GameRecord]:
    """Read a file of any size, one record at a time.

    Args:
        path: A file in JSON Lines, with one game on each line.
        skip_damaged: Whether to log a damaged line and go on, in place of raising an error.

    Yields:
        Each record, after it has been checked by playing its moves.

    Raises:
        ValueError: If a line is damaged. The message gives its number and the cause.
        OSError: If the file cannot be read.
    """
    source = user_path(path)
    with source.open("rb") as file:
        # Leave out what is added meanwhile, or appending a file to itself would never end.
        size = source.stat().st_size if source.is_file() else math.inf
        for number, text in numbered_lines(file, str(path), size):
            try:
                record = _parse(str(path), number, text)
            except ValueError as error:
                if not skip_damaged:
                    error.add_note("To read the other games, pass skip_damaged=True.")
                    raise
                _log.warning("Skipping %s", error)
            else:
                yield record


def read_records(path: PathLike, *, skip_damaged: bool = False) -> list[GameRecord]:
    """Read all the records in a file.

    Args:
        path: A file in JSON Lines, with one game on each line.
        skip_damaged: Whether to log a damaged line and go on, in place of raising an error.

    Returns:
        The records, each checked by playing its moves.

    Raises:
        ValueError: If a line is damaged. The message gives its number and the cause.
        OSError: If the file cannot be read.
    """
    return list(iter_records(path, skip_damaged=skip_damaged))


class RecordFile:
    """A file to browse. It opens at once, since a game is checked only when it is asked for."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name = name
        self._lines: list[tuple[int, bytes]] = []
        size = 0
        for number, text in numbered_lines(file, name):
            self._lines.append((number, text))
            size += len(text)
            if size > MAX_BROWSED_BYTES or len(self._lines) > MAX_BROWSED_GAMES:
                raise ValueError(
                    f"{name} is over the limit of {MAX_BROWSED_BYTES >> 20} MiB or "
                    f"{MAX_BROWSED_GAMES:,} games for viewing: copy a part to a new file"
                )
        if not self._lines:
            raise ValueError(f"{name} holds no games")
        head = [text for _, text in self._lines[:_LINES_TO_TRY]]
        if not any(b'"moves"' in text for text in head) and not all(map(looks_like_record, head)):
            raise ValueError(
                f"{name} is not a file of game records, which is UTF-8 text, one game a line"
            )

    def __len__(self) -> int:
        return len(self._lines)

    def game(self, number: int) -> GameRecord:
        """Counted from 1."""
        number = check_int(f"the game to show from {self.name}", number, 1, len(self))
        return _parse(self.name, *self._lines[number - 1])

    def first_whole_game(self) -> tuple[int, str | None]:
        """Its number and, unless that is 1, why."""
        damage = None
        for number in range(1, min(len(self), _LINES_TO_TRY) + 1):
            try:
                self.game(number)
            except ValueError as error:
                damage = damage or str(error)
            else:
                return number, damage and f"Game {number} is the first that is whole. {damage}"
        raise ValueError(damage)

    @functools.cached_property
    def summaries(self) -> list[Summary]:
        return [summarise(text) for _, text in self._lines]

    def fingerprint(self, games: int) -> str:
        """Of the first `games` games, so it holds while the file grows."""
        digest = hashlib.sha256()
        for _, text in itertools.islice(self._lines, games):
            digest.update(text)
        return digest.hexdigest()[:16]
