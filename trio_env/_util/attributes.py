"""Attributes that can be read, and that refuse a change which would have no effect."""

from collections.abc import Mapping
from typing import Any, NoReturn


class ReadOnlyError(AttributeError, TypeError):
    """An attribute was assigned, or its value was changed in place."""


class _Fixed:
    # With no __get__, reads go straight to the instance.
    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __set__(self, owner: object, value: Any) -> None:
        held = vars(owner).setdefault(self._name, value)
        if held is not value and held != value:
            raise ReadOnlyError(
                f"{self._name} is fixed when a {type(owner).__name__} is made: "
                "make a new one with it"
            )


def fixed() -> Any:
    """An attribute that the constructor sets once. Any other value is refused."""
    return _Fixed()


def refuse_assignment(name: str) -> NoReturn:
    """The setter of a property that has a `set_` method, which wrappers can pass on."""
    raise ReadOnlyError(f"{name} is changed by calling set_{name}(...), and cannot be assigned")


class _Frozen:
    advice = ""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ReadOnlyError(f"a change in place would have no effect: {self.advice}")

    __setitem__ = __delitem__ = __ior__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = popitem = remove = _refuse
    reverse = setdefault = sort = update = _refuse


# A tuple would not equal the list that was given, and a mapping proxy cannot be pickled.
class _FrozenList(_Frozen, list[Any]):  # type: ignore[misc]
    def __reduce__(self) -> tuple[Any, ...]:
        return frozen, (list(self), self.advice)


class _FrozenDict(_Frozen, dict[Any, Any]):  # type: ignore[misc]
    def __reduce__(self) -> tuple[Any, ...]:
        return frozen, (dict(self), self.advice)


def frozen(value: Any, advice: str) -> Any:
    """A copy of a list or dict that refuses changes with this advice. Other values pass."""
    if isinstance(value, list | Mapping):
        value = _FrozenList(value) if isinstance(value, list) else _FrozenDict(value)
        value.advice = advice
    return value
