"""Attributes whose assignment would otherwise do nothing, or do harm."""

import warnings
from typing import Any


class _Named:
    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def _advice(self, owner: object) -> str:
        return (
            f"{self._name} is fixed when a {type(owner).__name__} is made: make a new one with it"
        )


class _Fixed(_Named):
    # With no __get__, reads go straight to the instance.
    def __set__(self, owner: object, value: Any) -> None:
        held = vars(owner).setdefault(self._name, value)
        if held is not value and held != value:
            raise AttributeError(self._advice(owner))


class _Unread(_Named):
    def __get__(self, owner: object, _: type | None = None) -> Any:
        if owner is None:
            return self
        if self._name not in vars(owner):
            raise AttributeError(f"{type(owner).__name__!r} object has no attribute {self._name!r}")
        return vars(owner)[self._name]

    def __set__(self, owner: object, value: Any) -> None:
        warnings.warn(f"this assignment changes no game: {self._advice(owner)}", stacklevel=2)
        vars(owner)[self._name] = value


def fixed() -> Any:
    """Set once, by the constructor. Any other value is refused."""
    return _Fixed()


def unread() -> Any:
    """The name of a constructor's argument. A subclass may have a use for it, so it only warns."""
    return _Unread()
