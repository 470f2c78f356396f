"""The networks of `trio_env.toolkits.networks` as a MaskablePPO policy."""

from typing import Any

from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor
from torch import Tensor, nn

from trio_env.toolkits.networks import Actor, Critic, check_space

_SB3_LAYERS = {"pi": [64, 64], "vf": [64, 64]}  # what SB3 fills in when none are given


def _without_mask(observations: Any) -> Any:
    is_dict = isinstance(observations, dict | spaces.Dict)
    return observations["observation"] if is_dict else observations


class _WithoutMask(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Space) -> None:
        super().__init__(observation_space, _without_mask(observation_space).shape[0])

    def forward(self, observations: Any) -> Tensor:
        return _without_mask(observations)


class ScorerPolicy(MaskableMultiInputActorCriticPolicy):
    """A policy for MaskablePPO, whose `action_net` is an `Actor` and `value_net` a `Critic`.

    It reads the level `recall` or `belief` as the env gives it, so its observations must be neither
    stacked nor normalised. Its layers are fixed: of SB3's `policy_kwargs`, it takes those for the
    optimiser.

    Raises:
        ValueError: If the observations are stacked or of another level, or if `policy_kwargs` asks
            for other layers.
    """

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """Checks the observation space, for SB3's constructor.

        Returns:
            A module that passes the observation on without its mask.

        Raises:
            ValueError: If the observations are stacked or of another level.
        """
        check_space(self.observation_space)
        return _WithoutMask(self.observation_space)

    def _build(self, lr_schedule: Any) -> None:
        if (
            self.net_arch not in ([], _SB3_LAYERS)
            or self.activation_fn is not nn.Tanh
            or self.features_extractor_class not in (CombinedExtractor, _WithoutMask)
        ):
            raise ValueError(
                "ScorerPolicy has fixed layers. For net_arch, activation_fn or "
                'features_extractor_class, use "MultiInputPolicy"'
            )
        self.net_arch: Any = []
        self._build_mlp_extractor()  # with no layers, it passes the observation on
        self.action_net: nn.Module = Actor()
        self.value_net: Any = Critic()
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        """Chooses actions during training.

        Args:
            obs: A batch of observations.
            deterministic: Whether to take the likeliest action instead of drawing one.
            action_masks: The legal actions of each row.

        Returns:
            The actions, the values and the actions' log-probabilities.

        Raises:
            ValueError: If a value of an observation lies outside the range from 0 to 1.
        """
        lowest, highest = _without_mask(obs).aminmax()
        if lowest < 0 or highest > 1 + 1e-4:
            raise ValueError(
                "ScorerPolicy reads a level's own values, from 0 to 1, but these are normalised or "
                "scaled. With VecNormalize, pass norm_obs=False"
            )
        return super().forward(obs, deterministic, action_masks)
