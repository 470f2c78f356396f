"""A policy for RecurrentPPO that plays only legal actions."""

from collections.abc import Callable
from typing import Any

from sb3_contrib.common.recurrent.policies import RecurrentMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

_NEVER = -1e8  # not minus infinity: the padding of a short sequence has no legal action


class MaskedLstmPolicy(RecurrentMultiInputActorCriticPolicy):
    """sb3-contrib's `"MultiInputLstmPolicy"` for RecurrentPPO, but it plays only legal actions.

    RecurrentPPO does not ask for masks, so this policy takes them from the observation. Train it on
    `TrioVecEnv(..., extras="action_mask")`. It takes the same `policy_kwargs` as the stock policy.

    Raises:
        ValueError: If the observations hold no `"action_mask"`, or a wrapper changes the mask.
    """

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """Checks the observation space, for SB3's constructor.

        Returns:
            The module that `features_extractor_class` names.

        Raises:
            ValueError: If the observations hold no mask, or several stacked ones.
        """
        mask = getattr(self.observation_space, "spaces", {}).get("action_mask")
        if getattr(mask, "shape", None) != (getattr(self.action_space, "n", None),):
            raise ValueError(
                'MaskedLstmPolicy needs observations that are dicts with one "action_mask": '
                'make the env with TrioVecEnv(..., extras="action_mask"), and stack no frames'
            )
        return super().make_features_extractor()

    def forward(  # type: ignore[override]
        self, obs: Any, lstm_states: Any, episode_starts: Tensor, deterministic: bool = False
    ) -> Any:
        """Chooses actions during training.

        Args:
            obs: A batch of observations.
            lstm_states: The states of the actor's and the critic's LSTM.
            episode_starts: 1 for each row at which a game begins.
            deterministic: Whether to take the likeliest action instead of drawing one.

        Returns:
            The actions, the values, the actions' log-probabilities and the new states.
        """
        return self._masked(super().forward, obs, lstm_states, episode_starts, deterministic)

    def get_distribution(self, obs: Any, lstm_states: Any, episode_starts: Tensor) -> Any:  # type: ignore[override]
        """Gives the policy for a batch of observations, as `predict` needs it.

        Args:
            obs: A batch of observations.
            lstm_states: The states of the actor's LSTM.
            episode_starts: 1 for each row at which a game begins.

        Returns:
            The distribution over the legal actions, and the new states.
        """
        return self._masked(super().get_distribution, obs, lstm_states, episode_starts)

    def evaluate_actions(  # type: ignore[override]
        self, obs: Any, actions: Tensor, lstm_states: Any, episode_starts: Tensor
    ) -> Any:
        """Judges the actions of a rollout, for an update.

        Args:
            obs: Sequences of observations, padded to one length.
            actions: The actions that were played.
            lstm_states: The states of both LSTMs at the start of each sequence.
            episode_starts: 1 for each row at which a game begins.

        Returns:
            The values, the actions' log-probabilities and the entropies.
        """
        return self._masked(super().evaluate_actions, obs, actions, lstm_states, episode_starts)

    def _masked(self, method: Callable[..., Any], obs: Any, *arguments: Any) -> Any:
        """SB3 makes its distribution without the observation, so the mask waits here meanwhile."""
        self._is_illegal = obs["action_mask"] == 0
        if not (self._is_illegal | (obs["action_mask"] == 1)).all():
            raise ValueError(
                "a wrapper has changed the action mask. "
                'With VecNormalize, pass norm_obs_keys=["observation"]'
            )
        return method(obs, *arguments)

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Any:
        logits = self.action_net(latent_pi).masked_fill(self._is_illegal, _NEVER)
        return self.action_dist.proba_distribution(action_logits=logits)

    @staticmethod
    def _process_sequence(
        features: Tensor, lstm_states: Any, episode_starts: Tensor, lstm: nn.LSTM
    ) -> Any:
        """SB3 goes step by step if a game begins anywhere, even at the start of a sequence."""
        starts = episode_starts.reshape(lstm_states[0].shape[1], -1).clone()
        lstm_states = tuple(state * (1 - starts[None, :, :1]) for state in lstm_states)
        starts[:, 0] = 0
        stock = RecurrentMultiInputActorCriticPolicy._process_sequence
        return stock(features, lstm_states, starts, lstm)
