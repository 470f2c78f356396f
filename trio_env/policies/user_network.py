"""A user's torch module as a policy's network. Making one imports and runs the user's code."""

from typing import Any

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.extras import require
from trio_env._util.factories import import_factory
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.observation.inputs import InputSet
from trio_env.policies.networks import Network, Weights

_ROWS = 2  # on which a new module is tried


def make_module(factory: str, size: int) -> Any:
    """The torch module that `factory(size)` returns, on the CPU and seen to give 35 logits."""
    torch = require("torch", "train")
    try:
        module = import_factory(factory)(size)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot make the network {factory!r}: {cause}") from error
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"{factory!r} returned a {type(module).__name__}, not a torch module")
    try:
        with torch.no_grad():  # this also gives lazy layers their shapes
            logits, values = outputs_of(module.cpu().eval(), torch.zeros(_ROWS, size))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"the network {factory!r} fails on [rows, {size}]: {cause}") from error
    _check_output(factory, "logits", logits, [(_ROWS, NUM_ACTIONS)])
    if values is not None:
        _check_output(factory, "values", values, [(_ROWS,), (_ROWS, 1)])
    return module


def outputs_of(module: Any, inputs: Any) -> tuple[Any, Any]:
    """The logits, and the values or None: a module offers a critic by returning both."""
    outputs = module(inputs)
    logits, values = outputs if isinstance(outputs, tuple | list) else (outputs, None)
    return logits, values


def _check_output(factory: str, name: str, output: Any, shapes: list[tuple[int, ...]]) -> None:
    found = tuple(output.shape) if hasattr(output, "shape") else type(output).__name__
    if found not in shapes:
        raise ValueError(
            f"the network {factory!r} must give {name} of shape {shapes[0]} for {_ROWS} rows, "
            f"not {found}"
        )


class UserNetwork(Network):
    def __init__(self, factory: str, weights: Weights, inputs: InputSet) -> None:
        self._torch = torch = require("torch", "train")
        self._made_from = factory, weights, inputs
        with torch.random.fork_rng(devices=[]):  # the first weights are thrown away
            self._module = make_module(factory, inputs.size)
        try:
            self._module.load_state_dict({name: torch.tensor(one) for name, one in weights.items()})
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise ValueError(f"the weights do not fit the network {factory!r}: {cause}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        # A module of a class defined inside its factory cannot be pickled.
        return UserNetwork, self._made_from

    def logits(self, inputs: Array) -> Array:
        with self._torch.no_grad():
            logits, _ = outputs_of(self._module, self._torch.from_numpy(inputs))
        return np.asarray(logits.detach())
