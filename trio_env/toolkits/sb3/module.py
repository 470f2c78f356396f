"""All that stands between a game's inputs and an SB3 model's logits, as one torch module."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import BaseModel
from torch import Tensor, nn

_OF_A_NORMALIZER = ("norm_obs", "obs_rms", "epsilon", "clip_obs")


class ModelModule(nn.Module):
    """It uses the latest weights of the policy, and the latest statistics of the normalisers."""

    def __init__(self, policy: Any, normalizers: Sequence[Any]) -> None:
        super().__init__()
        self.policy, self.normalizers, self.training = policy, list(normalizers), False
        space = policy.observation_space
        self._keys = list(space) if isinstance(space, spaces.Dict) else None
        self.reads_masks = "action_mask" in (self._keys or ())
        if isinstance(policy, RecurrentActorCriticPolicy):
            self.memory_shape = 2, policy.lstm_actor.num_layers, policy.lstm_actor.hidden_size

    def __getstate__(self) -> dict[str, Any]:
        # A copy of a VecNormalize has lost its environment, and cannot be copied again.
        statistics = [
            SimpleNamespace(**{name: vars(one).get(name) for name in _OF_A_NORMALIZER})
            for one in self.normalizers
        ]
        return super().__getstate__() | {"normalizers": statistics}  # type: ignore[no-any-return]

    def forward(self, rows: Tensor, *others: Tensor) -> Any:
        """The masks follow if the model reads them, and then the memory if it has one."""
        parts = {"observation": rows} | ({"action_mask": others[0]} if self.reads_masks else {})
        for normalizer in self.normalizers:
            if normalizer.norm_obs:
                by_key = normalizer.obs_rms
                by_key = by_key if isinstance(by_key, dict) else {"observation": by_key}
                for key in parts.keys() & by_key.keys():
                    parts[key] = _normalized(parts[key], by_key[key], normalizer)
        policy = self.policy
        seen = {key: parts[key] for key in self._keys} if self._keys else parts["observation"]
        if isinstance(policy, RecurrentActorCriticPolicy):
            return self._step(seen, others[-1])
        if hasattr(policy, "q_net"):
            return policy.q_net(seen)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(seen).mean(1)
        return policy.get_distribution(seen).distribution.logits

    def _step(self, seen: Any, memory: Tensor) -> tuple[Tensor, Tensor]:
        """As its `get_distribution`, which branches on values and so cannot be exported."""
        policy = self.policy
        features = BaseModel.extract_features(policy, seen, policy.pi_features_extractor)
        states = tuple(memory[:, at].transpose(0, 1).contiguous() for at in range(2))
        latent, states = policy.lstm_actor(features[None], states)
        logits = policy.action_net(policy.mlp_extractor.forward_actor(latent[0]))
        return logits, torch.stack(states).permute(2, 0, 1, 3)


def _normalized(values: Tensor, statistics: Any, normalizer: Any) -> Tensor:
    # The mean is taken off in two parts: dividing by a tiny spread would magnify its rounding.
    rounded = statistics.mean.astype(np.float32)
    spread = np.sqrt(statistics.var + normalizer.epsilon)
    mean, rest, spread = (
        torch.tensor(one, dtype=values.dtype, device=values.device)
        for one in (rounded, statistics.mean - rounded, spread)
    )
    limit = float(normalizer.clip_obs)
    return ((values - mean - rest) / spread).clamp(-limit, limit)
