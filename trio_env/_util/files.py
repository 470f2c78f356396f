"""Writing files that survive a kill or a full disk."""

import contextlib
import errno
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)  # seconds


def user_path(path: str | os.PathLike[str]) -> Path:
    """With ~ expanded as a shell does it. `Path.expanduser` fails on a name such as ~notes."""
    return Path(os.path.expanduser(path))


@contextlib.contextmanager
def replacing(path: Path, may_replace: Callable[[Path], bool] | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, and otherwise vanishes.

    `may_replace` is asked about a file that is at `path` by then. If it says no, both files are
    kept, and a FileExistsError tells the new one's name.
    """
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_native_id()}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if may_replace and not _claim(path) and not may_replace(path):
            names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
            replace(draft, spare := next(filter(_claim, names)))
            cause = f"appeared meanwhile, and is left as it is. The new file is {spare}"
            raise FileExistsError(errno.EEXIST, cause, str(path))
        replace(draft, path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _claim(path: Path) -> bool:
    """Make an empty file, unless the name is taken. Of two processes, only one succeeds."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def replace(source: Path, target: Path) -> None:
    """`os.replace`, but wait for a reader or a virus scanner: Windows replaces no open file."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    try:
        os.replace(source, target)
    except PermissionError as error:
        cause = "cannot be replaced: it is read-only, or open in another program"
        raise PermissionError(error.errno, cause, str(target)) from error


def atomic_write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
