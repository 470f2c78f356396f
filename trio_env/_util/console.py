"""How a command speaks: plain errors, safe text and commands to paste."""

import contextlib
import ctypes
import io
import os
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from trio_env._util.extras import MissingExtra

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141  # exit codes, as shells give them


def printable(text: str) -> str:
    """`text` with its control codes spelt out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def shell_command(words: Iterable[object]) -> str:
    """A command to paste into this platform's shell: on Windows, cmd or PowerShell.

    Pass a path as a `Path`, so that it is not read as a flag.
    """
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    typed = (as_argument(word) if isinstance(word, os.PathLike) else str(word) for word in words)
    return " ".join(map(quote, typed))


def as_argument(path: str | os.PathLike[str]) -> str:
    """A path or an agent's spec, written so that a command does not read it as a flag."""
    text = os.fspath(path)
    return os.path.join(os.curdir, text) if text.startswith("-") else text


def _quote_for_windows(word: str) -> str:
    # `subprocess.list2cmdline` quotes for programs, and leaves a shell's & , ; and @ bare.
    if re.fullmatch(r"[\w./\\:=-]+", word):
        return word
    escaped = re.sub(r'\\+(?="|$)', r"\g<0>\g<0>", word).replace('"', '""')
    return f'"{escaped}"'


@contextlib.contextmanager
def plain_errors(program: str) -> Iterator[None]:
    """Exit with one line on stderr for bad input, a missing extra, a failed file or Ctrl-C.

    A note on the exception (`add_note`), such as how to resume, follows on a line of its own.
    Warnings become plain lines too.
    Set TRIO_TRACEBACK=1 to get the traceback instead.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows cannot take all names
    try:
        with _plain_warnings(program):
            yield
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(PIPE_CLOSED) from None
    except (ValueError, OSError, MemoryError, MissingExtra, KeyboardInterrupt) as error:
        if os.environ.get("TRIO_TRACEBACK"):
            raise
        interrupted = isinstance(error, KeyboardInterrupt)
        cause = "interrupted" if interrupted else f"error: {_describe(error)}"
        for line in f"{program}: {cause}".splitlines() + getattr(error, "__notes__", []):
            print(printable(line), file=sys.stderr)
        raise SystemExit(INTERRUPTED if interrupted else FAILED) from None


@contextlib.contextmanager
def _plain_warnings(program: str) -> Iterator[None]:
    shown: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := " ".join(str(message).split())) not in shown:
            shown.add(text)
            print(printable(f"{program}: warning: {text}"), file=sys.stderr)

    previous, warnings.showwarning = warnings.showwarning, show
    try:
        yield
    finally:
        warnings.showwarning = previous


def _describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory: {str(error) or 'ask for less at a time'}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep stdout for the results, also from C libraries and from child processes."""
    stdout = sys.stdout

    def flush() -> None:
        stdout.flush()
        (ctypes.cdll.ucrtbase if os.name == "nt" else ctypes.CDLL(None)).fflush(None)

    flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        flush()
        os.dup2(kept, 1)
        os.close(kept)


@contextlib.contextmanager
def saying_when_compiling(then: Callable[[], object] = lambda: None) -> Iterator[None]:
    """If numba has to compile rather than load from its cache, say so once, and call `then`."""
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                print("Compiling the game. Later runs reuse the result.", file=sys.stderr)
                then()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
