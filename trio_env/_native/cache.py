"""The kernels' cache on disk. Whatever goes wrong with it costs a compile, and nothing more.

numba's own cache misses an edit to a function in another file, fails for good on a damaged file,
and keeps an index that processes overwrite for each other. Here an entry is one file, named after
all that it depends on, checked by a digest, and put in place whole.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from trio_env._util.files import atomic_write

KEPT_DAYS = 30  # since a folder's last use

_IMPORT = re.compile(rb"^\s*(?:from|import) (trio_env[\w.]*)(?: import (.*))?", re.MULTILINE)
_OUR_FOLDER = re.compile(r"\w+-[0-9a-f]{16}")
_OUR_FILE = re.compile(r".*-[0-9a-f]{16}\.nbc(\.[0-9-]+\.tmp)?")
_DIGEST_BYTES = hashlib.sha256().digest_size
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT")


def _path_of(module: str) -> Path:
    package, *rest = module.split(".")
    return Path(sys.modules[package].__path__[0], *rest)


@functools.cache
def _read_module(name: str) -> tuple[bytes, frozenset[str]]:
    """A digest of one of our modules, and the names that it imports from our package."""
    path = _path_of(name)
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    if name == "trio_env" or not path.is_file():
        return b"", frozenset()
    source = path.read_bytes()
    imported = {module for module, _ in _IMPORT.findall(source)}
    for module, names in _IMPORT.findall(source):
        if _path_of(module.decode()).is_dir():  # then `names` may be modules
            imported |= {module + b"." + name for name in re.findall(rb"\w+", names)}
    return hashlib.sha256(source).digest(), frozenset(map(bytes.decode, imported))


@functools.cache
def _folder_of(module: str) -> Path | None:
    """Named after the sources of `module` and of all that it imports. None if it has no source."""
    if not module.startswith(("trio_env.", "trio_training.")) or not _read_module(module)[0]:
        return None
    reached, waiting = set(), {module}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= _read_module(name)[1] - reached
    digest = hashlib.sha256(b"".join(_read_module(name)[0] for name in sorted(reached)))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("trio-env")
    return Path(root, f"{module.split('.')[1]}-{digest.hexdigest()[:16]}").absolute()


def _is_ours_and_unused(folder: Path) -> bool:
    if not _OUR_FOLDER.fullmatch(folder.name) or folder.is_symlink():
        return False
    files = list(folder.iterdir())
    uses = [max(path.stat().st_atime, path.stat().st_mtime) for path in files]
    is_unused = max([folder.stat().st_mtime, *uses]) < time.time() - KEPT_DAYS * 24 * 3600
    return is_unused and bool(files) and all(_OUR_FILE.fullmatch(path.name) for path in files)


@functools.cache  # once in a process
def remove_unused_folders(root: Path) -> None:
    for folder in root.glob("*-*"):
        with contextlib.suppress(OSError):
            if _is_ours_and_unused(folder):
                shutil.rmtree(folder)


def _digest(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + content).digest()


def read_entry(path: Path) -> bytes | None:
    """What `write_entry` put there, or None if that is missing or has changed."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path.parent)  # marks it as used
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if digest == _digest(path, content) else None


def write_entry(path: Path, content: bytes) -> None:
    """Write all of it or, where the disk is full or read-only, nothing."""
    with contextlib.suppress(OSError):
        remove_unused_folders(path.parents[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        atomic_write(path, _digest(path, content) + content)


class KernelCache(NullCache):
    """Stands in for numba's cache of one kernel."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        # The sources are read now: by the first call they may differ from what was imported.
        self._folder = _folder_of(function.__module__)

    def _path(self, folder: Path, signature: Any, codegen: Any) -> Path:
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        settings = [getattr(config, name) for name in _SETTINGS]
        key = repr((str(signature), codegen.magic_tuple(), versions, settings))
        return folder / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        path = self._folder and self._path(self._folder, signature, context.codegen())
        if not path or not (content := read_entry(path)):
            return None
        rtsys.initialize(context)  # all that loading needs; the rest of numba is slow to import
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._folder and not result.library.has_dynamic_globals:  # addresses of this process
            path = self._path(self._folder, signature, result.codegen)
            write_entry(path, serialize.dumps(result._reduce()))
