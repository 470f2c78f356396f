"""Adapters for other toolkits. Each is imported only on request."""

import sys

from trio_env._util.extras import MissingExtra, require

_MODULES_OF_EXTRA = {
    "train": ("torch",),
    "sb3": ("sb3_contrib",),
    "torchrl": ("torchrl",),
    "tianshou": ("tianshou",),
    "rllib": ("torch", "ray.rllib"),
    "openspiel": ("pyspiel",),
}


def require_toolkit(extra: str) -> None:
    for module in _MODULES_OF_EXTRA[extra]:
        require(module, extra)


def exit_without(extra: str) -> None:
    """For scripts: end with one line that names the install command, if `extra` is missing."""
    try:
        require_toolkit(extra)
    except MissingExtra as error:
        sys.exit(str(error))
