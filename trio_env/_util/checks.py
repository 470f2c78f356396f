"""Checks of arguments, whose errors name the argument and what it may be."""

import numbers
from collections.abc import Collection


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_int(name: str, value: object, lowest: int, highest: int | None = None) -> int:
    """Return `value` as a Python int, or raise a ValueError that names it and its range."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        whole = int(value)
        if lowest <= whole and (highest is None or whole <= highest):
            return whole
    span = f"of {lowest:,} or more" if highest is None else f"from {lowest:,} to {highest:,}"
    raise ValueError(f"{name} must be a whole number {span}, not {value!r}")


def check_real(name: str, value: object, lowest: float, highest: float) -> float:
    """Return `value` as a Python float, or raise a ValueError that names it and its range."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and lowest <= (real := float(value)) <= highest:  # type: ignore[arg-type]
        return real
    raise ValueError(f"{name} must be a number from {lowest:,} to {highest:,}, not {value!r}")
