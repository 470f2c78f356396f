"""A torch module as a network. Making one from its `module:factory` runs the user's code."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.extras import require
from trio_env._util.factories import import_factory
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.observation.inputs import InputSet
from trio_env.policies.networks import Network, Weights

_ROWS = 2  # on which a new module is tried


class Outputs(NamedTuple):
    logits: Any
    values: Any  # None unless the module is its own critic
    memory: Any


def memory_shape_of(module: Any) -> tuple[int, ...] | None:
    shape = getattr(module, "memory_shape", None)
    return None if shape is None else tuple(int(length) for length in np.atleast_1d(shape))


def outputs_of(module: Any, rows: Any, masks: Any = None, memory: Any = None) -> Outputs:
    """A module gives its logits first, then any values, and its new memory last."""
    is_recurrent = memory_shape_of(module) is not None
    arguments = [masks] * getattr(module, "reads_masks", False) + [memory] * is_recurrent
    outputs = module(rows, *arguments)
    logits, *others = outputs if isinstance(outputs, tuple | list) else [outputs]
    memory = others.pop() if is_recurrent and others else None
    return Outputs(logits, others[0] if others else None, memory)


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Dropout is off in this block. Afterwards each part of the module has its own mode back."""
    training = [part for part in module.modules() if part.training]
    try:
        if training:
            module.eval()
        yield
    finally:
        for part in training:
            part.training = True


class TorchNetwork(Network):
    """It always plays with the module's latest weights, on the module's device."""

    def __init__(self, module: Any) -> None:
        self.module, self.memory_shape = module, memory_shape_of(module)
        self.reads_masks = getattr(module, "reads_masks", False)

    def as_tensor(self, array: Any) -> Any:
        """A copy, with the device and the type of the module's weights."""
        torch = require("torch", "torch")
        floats = (one for one in self.module.parameters() if one.dtype.is_floating_point)
        like = next(floats, torch.zeros(0))
        return None if array is None else torch.tensor(array, dtype=like.dtype, device=like.device)

    def outputs(self, rows: Array, masks: Any, memory: Any) -> Outputs:
        with require("torch", "torch").no_grad(), evaluating(self.module):
            return outputs_of(self.module, *map(self.as_tensor, (rows, masks, memory)))

    def step(self, rows: Array, masks: Any, memory: Any) -> tuple[Array, Any]:
        logits, _, memory = self.outputs(rows, masks, memory)
        return _as_array(logits), None if memory is None else _as_array(memory)

    def check_outputs(self, size: int, name: str) -> Outputs:
        """Try it on rows of `size` values, which also gives lazy layers their shapes."""
        rows, masks = np.zeros((_ROWS, size), np.float32), np.ones((_ROWS, NUM_ACTIONS), np.int8)
        try:
            outputs = self.outputs(rows, masks, self.blank_memory(_ROWS))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(
                f"the network {name!r} fails on [rows, {size}]: {cause}. Give the module that "
                f"maps a tensor [rows, {size}] to logits [rows, {NUM_ACTIONS}]"
            ) from error
        _check_shape(name, "logits", outputs.logits, (_ROWS, NUM_ACTIONS))
        if self.memory_shape is not None:
            _check_shape(name, "a new memory", outputs.memory, (_ROWS, *self.memory_shape))
        return outputs


def _as_array(tensor: Any) -> Array:
    return np.array(tensor.detach().float().cpu().numpy())


def _check_shape(name: str, what: str, output: Any, *shapes: tuple[int, ...]) -> None:
    found = tuple(output.shape) if hasattr(output, "shape") else type(output).__name__
    if found not in shapes:
        raise ValueError(
            f"the network {name!r} must give {what} of shape {shapes[0]} for {_ROWS} rows, "
            f"not {found}"
        )


def make_module(factory: str, size: int) -> tuple[Any, bool]:
    """The module that `factory(size)` returns, on the CPU, and whether it gives values too."""
    torch = require("torch", "train")
    try:
        module = import_factory(factory)(size)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot make the network {factory!r}: {cause}") from error
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"{factory!r} returned a {type(module).__name__}, not a torch module")
    values = TorchNetwork(module.cpu().eval()).check_outputs(size, factory).values
    if values is not None:
        _check_shape(factory, "values", values, (_ROWS,), (_ROWS, 1))
    return module, values is not None


class UserNetwork(TorchNetwork):
    """A new module of the user's factory, with stored weights."""

    def __init__(self, factory: str, weights: Weights, inputs: InputSet) -> None:
        torch = require("torch", "train")
        self._made_from = factory, weights, inputs
        with torch.random.fork_rng(devices=[]):  # the first weights are thrown away
            super().__init__(make_module(factory, inputs.size)[0])
        try:
            self.module.load_state_dict({name: torch.tensor(one) for name, one in weights.items()})
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise ValueError(f"the weights do not fit the network {factory!r}: {cause}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        # A module of a class defined inside its factory cannot be pickled.
        return UserNetwork, self._made_from
