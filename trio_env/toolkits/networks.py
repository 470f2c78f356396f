"""Small torch networks for the `recall` and `belief` levels.

Random players need some 900 turns a game, so a beginner sees few payoffs. One scorer shared by all
22 reveals learns from each of them what a flat MLP has to learn 22 times.
"""

from trio_env._util.extras import require

require("torch", "torch")

import os

import torch
from gymnasium import spaces
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env._util.files import user_path
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import MAX_SEATS, NUM_SOURCES, TOP_NUMBER
from trio_env.observation.layout import observation_layout
from trio_env.toolkits.agent import NetworkAgent

LEVELS = ("recall", "belief")
_PARTS = observation_layout("recall")
_SIZES = {level: observation_layout(level).size for level in LEVELS}
_WIDTH = 16


def _check_shape(shape: tuple[int, ...]) -> None:
    """The networks find each part by its place, so in stacked frames they would read the oldest."""
    if len(shape) != 1 or shape[0] not in _SIZES.values():
        levels = " and ".join(f"{level} ({size} values)" for level, size in _SIZES.items())
        raise ValueError(
            f"these networks read one frame of the levels {levels}, not observations of shape "
            f"{shape}. For another level or for stacked frames, use the toolkit's own network"
        )


def check_space(space: spaces.Space) -> None:
    """Refuse an env whose observations are more or other than a level and its mask."""
    if isinstance(space, spaces.Dict):
        if space.keys() - {"action_mask"} != {"observation"}:
            raise ValueError(
                f"these networks read the values under 'observation' alone, not {sorted(space)}"
            )
        space = space["observation"]
    _check_shape(space.shape or ())


class _RevealFeatures(nn.Module):
    """From observations [..., size] to [..., 22, width]: what is known of each reveal."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(7, _WIDTH)
        self.register_buffer("is_own", (torch.arange(NUM_SOURCES) < 2).float(), persistent=False)

    def forward(self, observation: Tensor) -> Tensor:
        if not torch.jit.is_tracing():  # a branch on a size would send `save_policy` the slow way
            _check_shape(tuple(observation.shape[-1:]))
        number, matches, copies = (
            observation[..., _PARTS[name]]
            for name in ("next_number", "next_matches", "next_copies")
        )
        is_known = (number > 0).float()
        is_collecting = observation[..., _PARTS["face_up_count"]][..., :1].expand_as(number)
        opens, spoils = (1 - is_collecting) * copies, is_collecting * (is_known - matches)
        is_own = self.get_buffer("is_own").expand_as(number)
        is_sure = (opens > 0.9).float()
        features = is_known, matches, matches * copies, opens, is_sure, spoils, is_own
        return torch.tanh(self.embed(torch.stack(features, dim=-1)))


class Actor(nn.Module):
    """A small policy network for the levels `recall` and `belief`, which `save_policy` takes."""

    def __init__(self) -> None:
        super().__init__()
        self.reveals, self.score = _RevealFeatures(), nn.Linear(_WIDTH, 1)
        self.swaps = nn.Linear(3 * TOP_NUMBER, NUM_ACTIONS - NUM_SOURCES)
        nn.init.zeros_(self.score.weight)

    def forward(self, observation: Tensor) -> Tensor:
        """Scores the actions.

        Args:
            observation: A tensor of shape [..., size], as the env gives it.

        Returns:
            The logits before masking, of shape [..., 35].

        Raises:
            ValueError: If the size is not that of `recall` or `belief`.
        """
        reveals = self.score(self.reveals(observation)).squeeze(-1)
        return torch.cat([reveals, self.swaps(observation[..., _PARTS["hand"]])], dim=-1)

    @torch.no_grad()
    def logits(self, observations: Array) -> Array:
        """Runs the network on NumPy arrays, for `NetworkAgent`.

        Args:
            observations: An array of shape [..., size].

        Returns:
            The logits before masking, of shape [..., 35].

        Raises:
            ValueError: If the size is not that of `recall` or `belief`.
        """
        return self(torch.from_numpy(observations)).numpy()


class Critic(nn.Module):
    """A small value network for the levels `recall` and `belief`."""

    def __init__(self) -> None:
        super().__init__()
        self.reveals, self.value = _RevealFeatures(), nn.Linear(_WIDTH + MAX_SEATS, 1)
        nn.init.zeros_(self.value.weight)
        nn.init.zeros_(self.value.bias)

    def forward(self, observation: Tensor) -> Tensor:
        """Estimates values.

        Args:
            observation: A tensor of shape [..., size], as the env gives it.

        Returns:
            The values, of shape [..., 1].

        Raises:
            ValueError: If the size is not that of `recall` or `belief`.
        """
        reveals = self.reveals(observation).amax(-2)
        trios = observation[..., _PARTS["trios"]].unflatten(-1, (MAX_SEATS, TOP_NUMBER)).sum(-1)
        return self.value(torch.cat([reveals, trios], dim=-1))


def load_agent(path: str | os.PathLike[str], seed: int | None = None) -> NetworkAgent:
    """Opens the saved weights of an `Actor` as an agent.

    Args:
        path: A file that `torch.save(actor.state_dict(), path)` wrote.
        seed: The seed of the agent's own random draws.

    Returns:
        An agent that draws its moves from the actor's probabilities.

    Raises:
        ValueError: If the file holds the weights of another network.
    """
    actor, weights = Actor(), torch.load(user_path(path), map_location="cpu", weights_only=True)
    try:
        actor.load_state_dict(weights)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"{os.fspath(path)} does not hold the weights of an Actor") from error
    return NetworkAgent(actor.logits, "recall", seed)
