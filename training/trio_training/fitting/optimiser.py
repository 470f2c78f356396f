"""`Optimiser`: the torch layers of any fitted model, and their gradient descent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.knowledge.models import ModelKind
from trio_env.records import GameRecord

_WARM_UP = 0.02  # of all steps
_MUON_PACE, _MOMENTUM, _DECAY = 4, 0.95, 0.02


class Optimiser:
    """Adam, with a learning rate that falls to 0 as `batches` runs out."""

    def __init__(
        self,
        kind: ModelKind[Any],
        learning_rate: float,
        rng: np.random.Generator,
        with_muon: bool = False,
    ) -> None:
        """Muon takes over the hidden weights. It finds faint patterns in far fewer games."""
        with torch.random.fork_rng([]):
            torch.manual_seed(int(rng.integers(2**63)))
            self.layers = nn.ModuleDict(
                {name: nn.Linear(inputs, outputs) for name, inputs, outputs in kind.sizes}
            )
        hidden = [f"{name}.weight" for name, *_ in kind.sizes[:-1] if with_muon]
        rest = dict(self.layers.named_parameters())
        self._momenta = {weight: torch.zeros_like(weight) for weight in map(rest.pop, hidden)}
        self._adam = torch.optim.AdamW(rest.values(), betas=(0.9, 0.99), fused=True)
        self._learning_rate, self._rng = learning_rate, rng
        self.progress = 0.0

    def batches(
        self, records: Sequence[GameRecord], size: int, epochs: int
    ) -> Iterator[list[GameRecord]]:
        order = np.concatenate([self._rng.permutation(len(records)) for _ in range(epochs)])
        for start in range(0, len(order), size):
            indices = order[start : start + size]
            self.progress = (start + len(indices) / 2) / len(order)
            share = min(self.progress / _WARM_UP, 1.0, 1.5 * (1 - self.progress))
            self._adam.param_groups[0]["lr"] = self._learning_rate * share
            yield [records[index] for index in indices]

    def step(self, loss: Tensor) -> None:
        self.layers.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.layers.parameters(), 1.0)
        self._adam.step()
        rate = _MUON_PACE * self._adam.param_groups[0]["lr"]
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            direction = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM))
            weight.data.mul_(1 - rate * _DECAY).sub_(direction, alpha=rate)

    def weights(self) -> dict[str, Array]:
        return {name: value.numpy().copy() for name, value in self.layers.state_dict().items()}


def _orthogonal(matrix: Tensor) -> Tensor:
    """With all singular values near 1, by Newton-Schulz. Older torch has no Muon of its own."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix
