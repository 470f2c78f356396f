"""A user's torch module as a policy's network. Making one imports and runs the user's code."""

from typing import Any

from trio_env.engine.structs import Array
from trio_env.extras import require
from trio_env.factories import import_factory
from trio_env.policies.inputs import InputSet
from trio_env.policies.networks import Network, Weights


def make_module(factory: str, size: int) -> Any:
    """The torch module that `factory(size)` returns."""
    torch = require("torch", "train")
    try:
        module = import_factory(factory)(size)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot make the network {factory!r}: {cause}") from error
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"{factory!r} returned a {type(module).__name__}, not a torch module")
    return module


class UserNetwork(Network):
    def __init__(self, factory: str, weights: Weights, inputs: InputSet) -> None:
        self._torch = torch = require("torch", "train")
        self._made_from = factory, weights, inputs
        with torch.random.fork_rng(devices=[]):  # the first weights are thrown away
            self._module = make_module(factory, inputs.size).eval()
        try:
            self._module(torch.zeros(1, inputs.size))  # gives lazy layers their shapes
            self._module.load_state_dict({name: torch.tensor(one) for name, one in weights.items()})
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise ValueError(f"the weights do not fit the network {factory!r}: {cause}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        # A module of a class defined inside its factory cannot be pickled.
        return UserNetwork, self._made_from

    def logits(self, inputs: Array) -> Array:
        with self._torch.no_grad():
            return self._module(self._torch.from_numpy(inputs)).numpy()  # type: ignore[no-any-return]
