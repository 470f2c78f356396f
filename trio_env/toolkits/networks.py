"""Small torch networks for the `recall` and `belief` levels.

Random players need some 900 turns a game, so a beginner sees few payoffs. One scorer shared by all
22 reveals learns from each of them what a flat MLP has to learn 22 times.
"""

from trio_env._util.extras import require

require("torch", "train")

import torch
from torch import Tensor, nn

from trio_env._native.structs import Array
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import MAX_SEATS, NUM_SOURCES, TOP_NUMBER
from trio_env.observation.layout import observation_layout
from trio_env.toolkits.agent import NetworkAgent

LEVELS = ("recall", "belief")
_PARTS = observation_layout("recall")
_WIDTH = 16


class _RevealFeatures(nn.Module):
    """From observations [..., size] to [..., 22, width]: what is known of each reveal."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(7, _WIDTH)
        self.register_buffer("is_own", (torch.arange(NUM_SOURCES) < 2).float(), persistent=False)

    def forward(self, observation: Tensor) -> Tensor:
        if observation.shape[-1] < _PARTS.size:
            raise ValueError(
                f"these networks read the levels {' and '.join(LEVELS)}, "
                f"and cannot take an observation of {observation.shape[-1]} values"
            )
        number, matches, copies = (
            observation[..., _PARTS[name]]
            for name in ("next_number", "next_matches", "next_copies")
        )
        is_known = (number > 0).float()
        is_collecting = observation[..., _PARTS["face_up_count"]][..., :1].expand_as(number)
        opens, spoils = (1 - is_collecting) * copies, is_collecting * (is_known - matches)
        is_own = self.get_buffer("is_own").expand_as(number)
        facts = (is_known, matches, matches * copies, opens, (opens > 0.9).float(), spoils, is_own)
        return torch.tanh(self.embed(torch.stack(facts, dim=-1)))


class Actor(nn.Module):
    """From observations [..., size] to logits [..., 35]. It does not mask them."""

    def __init__(self) -> None:
        super().__init__()
        self.reveals, self.score = _RevealFeatures(), nn.Linear(_WIDTH, 1)
        self.swaps = nn.Linear(3 * TOP_NUMBER, NUM_ACTIONS - NUM_SOURCES)
        nn.init.zeros_(self.score.weight)

    def forward(self, observation: Tensor) -> Tensor:
        reveals = self.score(self.reveals(observation)).squeeze(-1)
        return torch.cat([reveals, self.swaps(observation[..., _PARTS["hand"]])], dim=-1)

    @torch.no_grad()
    def logits(self, observations: Array) -> Array:
        """The same on NumPy arrays, for `NetworkAgent`."""
        return self(torch.from_numpy(observations)).numpy()


class Critic(nn.Module):
    """From observations [..., size] to values [..., 1]."""

    def __init__(self) -> None:
        super().__init__()
        self.reveals, self.value = _RevealFeatures(), nn.Linear(_WIDTH + MAX_SEATS, 1)
        nn.init.zeros_(self.value.weight)
        nn.init.zeros_(self.value.bias)

    def forward(self, observation: Tensor) -> Tensor:
        trios = observation[..., _PARTS["trios"]].unflatten(-1, (MAX_SEATS, TOP_NUMBER)).sum(-1)
        return self.value(torch.cat([self.reveals(observation).amax(-2), trios], dim=-1))


def load_agent(path: str, seed: int | None = None) -> NetworkAgent:
    """The agent of an `Actor` whose `state_dict` was saved at `path`, on the `recall` level."""
    actor = Actor()
    actor.load_state_dict(torch.load(path, weights_only=True))
    return NetworkAgent(actor.logits, "recall", seed)
