"""A user's torch module as an actor."""

import math
import warnings

import torch
from torch import Tensor, nn

from trio_env.policies.torch_network import make_module, memory_shape_of, outputs_of
from trio_training.networks import Actor, Summary, hidden_layer


class UserActor(Actor):
    """Unless the module gives values too, a layer beside it sums up the inputs for the critic."""

    def __init__(self, factory: str, inputs: int, width: int) -> None:
        super().__init__()
        self.module, gives_values = make_module(factory, inputs)
        if not any(parameter.requires_grad for parameter in self.module.parameters()):
            raise ValueError(f"the network {factory!r} has no parameters to train")
        self.memory_shape = memory_shape_of(self.module)
        remembered = math.prod(self.memory_shape) if self.memory_shape else 0
        self.summary = None if gives_values else hidden_layer(inputs + remembered, width)
        self.summary_sizes = width, 0

    def forward(self, inputs: Tensor) -> tuple[Tensor, Summary]:
        # A module may write to its inputs, which the rollout keeps.
        logits, values, _ = outputs_of(self.module, inputs.clone())
        return logits, (values if self.summary is None else self.summary(inputs).relu_(), None)

    def unroll(
        self, inputs: Tensor, memory: Tensor, starts: Tensor
    ) -> tuple[Tensor, Summary, Tensor]:
        """`inputs` and `starts` hold one sequence after another, one for each row of `memory`."""
        by_move = inputs.view(len(memory), -1, inputs.shape[-1]).unbind(1)
        kept = (1 - starts).view(len(memory), -1, *[1] * (memory.ndim - 1)).unbind(1)
        moves = []
        for rows, keeps in zip(by_move, kept, strict=True):
            moves.append(outputs_of(self.module, rows.clone(), memory=memory * keeps))
            memory = moves[-1].memory

        def joined(part: str) -> Tensor:
            return torch.stack([getattr(move, part) for move in moves], 1).flatten(0, 1)

        if self.summary is None:
            return joined("logits"), (joined("values"), None), memory
        seen = torch.cat([inputs, joined("memory").detach().flatten(1)], 1)
        return joined("logits"), (self.summary(seen).relu_(), None), memory

    def saved(self) -> nn.Module:
        return self.module  # type: ignore[no-any-return]

    def make_critic(self, sees_state: bool) -> nn.Module:
        if self.summary is not None:
            return super().make_critic(sees_state)
        if sees_state:
            message = "network.critic_sees_state has no effect: the network gives its own values"
            warnings.warn(message, stacklevel=1)
        return _OwnValues()


class _OwnValues(nn.Module):
    def forward(self, summary: Summary, hidden_cards: Tensor | None) -> Tensor:
        return summary[0].reshape(-1, 1)
