"""Adapters for other toolkits. Each is imported only on request."""

import sys

from trio_env._util.extras import MissingExtra, require

_MODULES_OF_EXTRA = {
    "train": ("torch",),
    "torch": ("torch",),
    "sb3": ("sb3_contrib",),
    "torchrl": ("torchrl",),
    "tianshou": ("tianshou",),
    "rllib": ("torch", "ray.rllib"),
    "openspiel": ("pyspiel",),
    "grpo": ("trl",),
}


def require_toolkit(extra: str) -> None:
    for module in _MODULES_OF_EXTRA[extra]:
        require(module, extra)


def exit_without(extra: str) -> None:
    """Ends a script with one line that names the install command, if an extra is missing.

    Args:
        extra: The extra that the script needs, such as "sb3" or "torchrl".

    Raises:
        SystemExit: If a package of that extra is not installed.
    """
    try:
        require_toolkit(extra)
    except MissingExtra as error:
        sys.exit(str(error))
