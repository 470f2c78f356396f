"""A user's torch module as an actor."""

import warnings

from torch import Tensor, nn, zeros

from trio_env.policies.user_network import make_module, outputs_of
from trio_training.networks import Actor, Summary, hidden_layer


class UserActor(Actor):
    """Unless the module gives values too, a layer beside it sums up the inputs for the critic."""

    def __init__(self, factory: str, inputs: int, width: int) -> None:
        super().__init__()
        self.module = make_module(factory, inputs)
        if not any(parameter.requires_grad for parameter in self.module.parameters()):
            raise ValueError(f"the network {factory!r} has no parameters to train")
        gives_values = outputs_of(self.module, zeros(2, inputs))[1] is not None
        self.summary = None if gives_values else hidden_layer(inputs, width)
        self.summary_sizes = width, 0

    def forward(self, inputs: Tensor) -> tuple[Tensor, Summary]:
        # A module may write to its inputs, which the rollout keeps.
        logits, values = outputs_of(self.module, inputs.clone())
        return logits, (values if self.summary is None else self.summary(inputs).relu_(), None)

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
