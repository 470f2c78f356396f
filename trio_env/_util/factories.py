"""Finding the user's code that `module:factory` names."""

import importlib
import os
import re
import sys
from typing import Any

_FACTORY = re.compile(r"[\w.]{2,}:[\w.]+|\w:\w+")  # but not C:policy.safetensors


def names_a_factory(text: str) -> bool:
    return _FACTORY.fullmatch(text) is not None


def import_factory(name: str) -> Any:
    module_name, _, attributes = name.partition(":")
    # Unlike `python`, an installed command does not look for modules in the current folder.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    factory: Any = importlib.import_module(module_name)
    for attribute in attributes.split("."):
        factory = getattr(factory, attribute)
    return factory
