"""Digests of what plays a game, so that no result is stored under code that did not make it."""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import os
import random
import re
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from trio_env._util.factories import import_factory

_PACKAGE = Path(__file__).parents[1]
_NOT_THE_USERS = (f"{_PACKAGE}{os.sep}", f"{sysconfig.get_path('stdlib')}{os.sep}", "<frozen")
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_PLAIN = (type(None), int, float, str, bytes)
_GENERATORS = (random.Random, np.random.RandomState, np.random.BitGenerator, np.random.Generator)

# Module -> its `__spec__`, which a reload replaces, and the digest of its source when first met.
_first_met: dict[str, tuple[object, str | None]] = {}


# Raise it when the rules, a built-in agent or a saved policy would play any game differently.
PLAYING_CODE = "1"


def files_sha256(paths: Iterable[Path]) -> str | None:
    """None if there is no such file."""
    digests = []
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            if path.is_file():
                with path.open("rb") as file:
                    digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return " ".join(digests) or None


def source_sha256(factory: str) -> str | None:
    """Of the module in `module:factory`, as this process imported it."""
    return _checked_source(_module_of(factory))


def _checked_source(module: ModuleType) -> str | None:
    if (loaded := _loaded_source(module)) != _source_on_disk(module):
        warnings.warn(
            f"{module.__file__} has changed since it was imported, and its old code plays: "
            "to play the new, restart Python or call importlib.reload",
            stacklevel=2,
        )
    return loaded


def ensure_source(factory: str, expected: str | None) -> None:
    """In a worker, which on a cluster may have imported the module for an earlier run."""
    module = _module_of(factory)
    if _loaded_source(module) != expected and _source_on_disk(module) == expected:
        importlib.reload(module)
    if _loaded_source(module) != expected:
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


def _loaded_source(module: ModuleType) -> str | None:
    known = _first_met.get(module.__name__)
    if known is None or known[0] is not module.__spec__:
        known = _first_met[module.__name__] = module.__spec__, _source_on_disk(module)
    return known[1]


def _source_on_disk(module: ModuleType) -> str | None:
    source = _read(module)
    return None if source is None else hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


def _read(module: ModuleType) -> bytes | None:
    try:
        return Path(getattr(module, "__file__", None) or "").read_bytes()
    except OSError:
        return None


def loaded_code_sha256(factory: str) -> str:
    """Of the module and of the user's others that it imports: their source, and their functions
    in memory, which tell of an edit made before we first met them."""
    modules = [_module_of(factory)]
    for module in modules:  # it grows
        imported = filter(None, map(sys.modules.get, _imported_names(module)))
        modules += [one for one in imported if _is_users_module(one) and one not in modules]
    members = [member for module in modules for member in vars(module).values()]
    code = [one.__code__ for member in members for one in _users_functions(member)]
    return state_sha256([*map(_checked_source, modules), *code])


def _imported_names(module: ModuleType) -> list[str]:
    """All that may be modules: in `from a import b`, both a and a.b."""
    names = set()
    with contextlib.suppress(SyntaxError, ValueError, ImportError):  # compiled, or being edited
        for node in ast.walk(ast.parse(_read(module) or b"")):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                origin = importlib.util.resolve_name(relative, module.__package__)
                names |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
    return sorted(names)


def _is_users_module(module: ModuleType) -> bool:
    file = getattr(module, "__file__", None)
    return isinstance(file, str) and _is_users_file(file)


def state_sha256(root: object) -> str:
    """Of an object's attributes and code, without its random generators.

    A pickle would not do: that of a torch tensor or of a set differs from process to process.
    """
    digest, waiting, met = hashlib.sha256(), [root], {}
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, _PLAIN):
            digest.update(thing if isinstance(thing, bytes) else f"{thing!a},".encode())
        elif id(thing) not in met:
            met[id(thing)] = thing  # kept, so that its id is not used again
            waiting.extend([*_parts(thing), type(thing).__name__])
    return digest.hexdigest()


def is_generator(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(thing, _GENERATORS) or (torch is not None and type(thing) is torch.Generator)


def _parts(thing: Any) -> Iterable[object]:
    torch = sys.modules.get("torch")
    if is_generator(thing) or isinstance(thing, ModuleType):
        return ()
    if torch is not None and isinstance(thing, torch.Tensor):
        return [thing.detach().cpu().double().numpy()]
    match thing:
        case np.ndarray():
            return thing.shape, thing.tobytes()
        case dict():  # a BatchAgent keeps random keys in `_single_game`
            return [item for item in thing.items() if item[0] != "_single_game"]
        case list() | tuple():
            return thing
        case set() | frozenset():
            return sorted(thing, key=repr)
        case CodeType():
            return thing.co_code, thing.co_consts, thing.co_names
        case FunctionType():
            return _function_parts(thing)
        case type():
            return thing.__qualname__, *_users_functions(thing)
    with contextlib.suppress(Exception):  # a lock or a file has no state to give
        return [list(one) if isinstance(one, Iterator) else one for one in thing.__reduce_ex__(4)]
    return ()


def _function_parts(function: FunctionType) -> Iterator[object]:
    yield function.__qualname__
    if _is_users(function):
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        # A network may be a global. Global lists and counters are more often notes on the games.
        used = map(function.__globals__.get, function.__code__.co_names)
        yield from (one for one in used if not isinstance(one, (*_PLAIN, list, dict, set)))
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # an empty cell
            yield cell.cell_contents


def _users_functions(thing: object) -> list[FunctionType]:
    """A function itself, or a class's methods, unless they are a library's."""
    members = [thing]
    if isinstance(thing, type):
        members = [member for base in thing.__mro__ for member in vars(base).values()]
        members = [getattr(one, "__func__", one) for one in members]  # static and class methods
    return [one for one in members if inspect.isfunction(one) and _is_users(one)]


def _is_users(function: FunctionType) -> bool:
    return _is_users_file(function.__code__.co_filename)


def _is_users_file(path: str) -> bool:
    return not (path.startswith(_NOT_THE_USERS) or _INSTALLED.search(path))
