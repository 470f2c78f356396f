"""How the package's numba functions are compiled and cached."""

import contextlib
import functools
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_NUMBA_CONFIG: Any = numba.config  # its settings are made at run time
_PACKAGE = Path(__file__).parent
# The subpackages that hold compiled code, in import order: each may call those before it.
_COMPILED_LAYERS = ("engine", "knowledge", "observation", "agents", "policies", "games", "envs")
_KERNEL: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}
_CALLEE: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@functools.cache
def _cache_folder(layer: str) -> str | None:
    """A folder named after every source that `layer` can call, or None if none is writable.

    numba alone misses a change in a function that is called from another file.
    """
    digest = hashlib.sha256(f"{_NUMBA_CONFIG.BOUNDSCHECK}".encode() + Path(__file__).read_bytes())
    for name in _COMPILED_LAYERS[: _COMPILED_LAYERS.index(layer) + 1]:
        for source in sorted((_PACKAGE / name).glob("*.py")):
            digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("trio-env")
    folder = Path(root, f"{layer}-{digest.hexdigest()[:16]}")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return str(folder)
    return None


def _compile(function: Function, allocates: bool) -> Function:
    folder = _cache_folder(function.__module__.split(".")[1])
    # numba reads the folder once, while decorating, so other packages keep their own.
    previous, _NUMBA_CONFIG.CACHE_DIR = _NUMBA_CONFIG.CACHE_DIR, folder
    try:
        decorate = numba.njit(cache=bool(folder), **_KERNEL | {"_nrt": allocates})
        return cast(Function, decorate(function))
    finally:
        _NUMBA_CONFIG.CACHE_DIR = previous


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return _compile(function, allocates=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that cannot allocate, and in return counts no references to the rows it takes."""
    return _compile(function, allocates=False)


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code to call; from Python it runs as written.

    It cannot allocate, and in return counts no references.
    """
    numba.extending.register_jitable(**_CALLEE)(function)
    return function


def compiled_as(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give `function` another body in compiled code, chosen by the types of its arguments."""
    return cast(Any, numba.extending.overload(function, _CALLEE, strict=False, prefer_literal=True))
