"""The networks of `trio_env.toolkits.networks` as a MaskablePPO policy."""

from typing import Any

from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from trio_env.toolkits.networks import Actor, Critic


class _WithoutMask(BaseFeaturesExtractor):
    def __init__(self, observation_space: Any) -> None:
        super().__init__(observation_space, observation_space["observation"].shape[0])

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        return observations["observation"]


class ScorerPolicy(MaskableMultiInputActorCriticPolicy):
    """Its `action_net` is an `Actor`, and its `value_net` a `Critic`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        fixed: dict[str, Any] = {"net_arch": [], "features_extractor_class": _WithoutMask}
        super().__init__(*arguments, **keywords | fixed)

    def _build(self, lr_schedule: Any) -> None:
        self._build_mlp_extractor()  # with no layers, it passes the observation on
        self.action_net: nn.Module = Actor()
        self.value_net: Any = Critic()
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
