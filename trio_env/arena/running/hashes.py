"""Hashes of the files that an agent is made from, to notice when one of them changes."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from trio_env._util.factories import import_factory

# Module -> its `__spec__`, which a reload replaces, and the hash of its file when first met.
_first_met: dict[str, tuple[object, str | None]] = {}


def files_sha256(paths: Iterable[str | Path]) -> str | None:
    """Of those paths that are files. None if there is no such file."""
    hashes = []
    for path in map(Path, paths):
        with contextlib.suppress(OSError, ValueError):
            if path.is_file():
                with path.open("rb") as file:
                    hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return " ".join(hashes) or None


def factory_sha256(factory: str) -> str | None:
    """Of the module in `module:factory`, as this process imported it."""
    module = _module_of(factory)
    if (imported := _as_imported(module)) != _on_disk(module):
        warnings.warn(
            f"{module.__file__} has changed since it was imported, and its old code plays: "
            "to play the new, restart Python or call importlib.reload",
            stacklevel=2,
        )
    return imported


def definition_sha256(agent: object) -> str | None:
    """Of the module that defines a class, a function or an object's class."""
    module = inspect.getmodule(agent.func if isinstance(agent, functools.partial) else agent)
    return None if module is None else _as_imported(module)


def ensure_version(factory: str, expected: str | None) -> None:
    """For a worker, which on a cluster may have imported the module for an earlier run."""
    module = _module_of(factory)
    if _as_imported(module) != expected and _on_disk(module) == expected:
        importlib.reload(module)
    if _as_imported(module) != expected:
        raise ValueError(
            f"a worker finds another version of {module.__name__} than the one that this run "
            "imported: it was edited since, or differs on that machine"
        )


def _module_of(factory: str) -> ModuleType:
    try:
        import_factory(factory)
    except Exception as error:
        raise ValueError(f"cannot import {factory!r}: {type(error).__name__}: {error}") from error
    return sys.modules[factory.partition(":")[0]]


def _as_imported(module: ModuleType) -> str | None:
    known = _first_met.get(module.__name__)
    if known is None or known[0] is not module.__spec__:
        known = _first_met[module.__name__] = module.__spec__, _on_disk(module)
    return known[1]


def _on_disk(module: ModuleType) -> str | None:
    try:
        source = Path(getattr(module, "__file__", None) or "").read_bytes()
    except OSError:  # a notebook's cell has no file
        return None
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
