"""Imports of packages that only an extra installs."""

import importlib
from types import ModuleType


class MissingExtra(ImportError):
    """An optional package is not installed. The message says how to install it."""


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, which the package's extra called `extra` brings along."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{error.name or module} is not installed. It comes with the {extra!r} extra: "
            f'in the trio-env folder, run pip install ".[{extra}]"',
            name=error.name,
        ) from error
