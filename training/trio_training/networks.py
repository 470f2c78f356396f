"""The torch networks. `trio_env.policies.networks` plays their actors without torch."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, relu

from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.state import TOP_NUMBER
from trio_env.observation import scorer_v1, scorer_v2, sightings_v1
from trio_env.observation.features import ROWS, FeatureShape
from trio_env.observation.layout import HIDDEN_CARDS_LAYOUT
from trio_env.observation.sightings_v1 import IN_PLAY, IS_TARGET, JUST_SEEN, SWAPPING
from trio_env.policies.networks import MEMORY_SHAPE, UNCONSIDERED

# Every part of the env's `hidden_cards` is rows of 12, one value for each number.
_SECRETS_PER_NUMBER = HIDDEN_CARDS_LAYOUT.size // TOP_NUMBER
_SHAPES_BY_SIZE = {features.size: features for features in (scorer_v1.SHAPE, scorer_v2.SHAPE)}
# A summary is the game as a whole, and each number's embedding if the actor has them.
Summary = tuple[Tensor, Tensor | None]


def hidden_layer(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return layer


def _output_layer(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    return layer


def _pooled(embedded: Tensor) -> list[Tensor]:
    """The mean and the maximum over the numbers."""
    # Pooling an image with its channels last is several times faster than `embedded.max(1)`.
    image = embedded[:, :, None].permute(0, 3, 1, 2)
    return [embedded.mean(1), max_pool2d(image, (TOP_NUMBER, 1)).flatten(1)]


class Actor(nn.Module):
    """Maps inputs to 35 logits and a summary for the critic. It never sees a hidden card.

    A subclass that names its `kind` is made as `Subclass(inputs, width)` for that entry of `KINDS`.
    """

    by_kind: ClassVar[dict[str, type["Actor"]]] = {}
    memory_shape: tuple[int, ...] | None = None  # with one, it has `unroll` in place of `forward`
    summary_sizes: tuple[int, int]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            Actor.by_kind[kind] = cls

    def saved(self) -> nn.Module:
        """The part that a policy file holds."""
        return self

    def make_critic(self, sees_state: bool) -> nn.Module:
        return Critic(self.summary_sizes, sees_state)


class Mlp(Actor, kind="mlp"):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first = hidden_layer(inputs, width)
        self.second = hidden_layer(width, width // 2)
        self.logits = _output_layer(width // 2, NUM_ACTIONS)
        self.summary_sizes = width, 0

    def forward(self, inputs: Tensor) -> tuple[Tensor, Summary]:
        hidden = relu(self.first(inputs))
        return self.logits(relu(self.second(hidden))), (hidden, None)


class Scorer(Actor, kind="scorer"):
    """One net embeds each number. Another scores each action, from its own features and the
    embeddings of the numbers that it may show or collect."""

    def __init__(self, inputs: int, width: int, features: FeatureShape | None = None) -> None:
        super().__init__()
        self._shape = features = features or _SHAPES_BY_SIZE[inputs]
        half = width // 2
        self.number_first = hidden_layer(features.number_features, width)
        self.number_second = hidden_layer(width, half)
        self.context = hidden_layer(2 * half + features.game_features, width)
        self.action_first = hidden_layer(2 * half + features.action_features, width)
        self.context_to_action = nn.Linear(width, width)
        self.action_second = hidden_layer(width, half)
        self.score = _output_layer(half + features.action_features, 1)
        self.summary_sizes = width, half

    def forward(self, inputs: Tensor) -> tuple[Tensor, Summary]:
        return self._score(*self._shape.split(inputs))

    def _score(
        self, numbers: Tensor, links: Tensor, actions: Tensor, game: Tensor
    ) -> tuple[Tensor, Summary]:
        by_number = numbers.reshape(-1, numbers.shape[-1])
        embedded = self.number_second(self.number_first(by_number).relu_()).relu_()
        embedded = embedded.view(len(game), TOP_NUMBER, -1)
        context = self.context(torch.cat([*_pooled(embedded), game], 1)).relu_()
        # Only the considered actions are scored, which is under half of the rows.
        games, rows = torch.nonzero(actions[..., 0], as_tuple=True)
        picked, features = games * ROWS + rows, actions[games, rows]
        linked = torch.bmm(links.flatten(1, 2), embedded).view(len(game) * ROWS, -1)
        hidden = self.action_first(torch.cat([linked.index_select(0, picked), features], 1))
        hidden = (hidden + self.context_to_action(context).index_select(0, games)).relu_()
        scored = self.score(torch.cat([self.action_second(hidden).relu_(), features], 1))[:, 0]
        scores = scored.new_full((len(game) * ROWS,), UNCONSIDERED).index_copy(0, picked, scored)
        scores = scores.view(-1, ROWS)
        return torch.cat([scores, scores[:, : NUM_ACTIONS - ROWS]], 1), (context, embedded)


class RememberingScorer(Scorer, kind="recurrent"):
    """A scorer on what it has remembered of the `table` level.

    Each pair of a source and a number has one small gated cell (a minimal GRU), and all cells
    share their weights.
    """

    memory_shape = MEMORY_SHAPE
    remembers = True

    def __init__(self, inputs: int, width: int) -> None:
        numbers, actions, game = sightings_v1.SHAPE
        channels = MEMORY_SHAPE[-1]
        super().__init__(
            inputs, width, FeatureShape(numbers + channels, actions + 2 * channels, game)
        )
        self.keep, self.write = nn.Linear(3, channels), nn.Linear(3, channels)
        # Like an LSTM's forget bias: cells start out holding on until their source is seen again.
        with torch.no_grad():
            self.keep.weight.copy_(torch.tensor([[0.0, 0.0, -3.0]] * channels))
            self.keep.bias.fill_(1.5)
            self.write.weight.copy_(torch.eye(channels, 3))
            self.write.bias.zero_()

    def unroll(
        self, inputs: Tensor, memory: Tensor, starts: Tensor
    ) -> tuple[Tensor, Summary, Tensor]:
        """`inputs` and `starts` hold one sequence after another, one for each row of `memory`."""
        numbers, links, actions, game = sightings_v1.SHAPE.split(inputs)
        cues = (links[:, :, 0], links[:, :, 1], actions[..., JUST_SEEN, None])
        cells = torch.stack(torch.broadcast_tensors(*cues), -1)
        keep, in_play = 0.5 + 0.5 * torch.tanh(self.keep(cells)), numbers[:, None, :, IN_PLAY, None]
        written = (1 - keep) * self.write(cells) * in_play
        kept = keep * (in_play * (1 - starts.view(-1, 1, 1, 1)) * self.remembers)
        by_step = (part.view(len(memory), -1, *MEMORY_SHAPE).unbind(1) for part in (kept, written))
        steps = []
        for kept_now, written_now in zip(*by_step, strict=True):
            memory = torch.addcmul(written_now, kept_now, memory)
            steps.append(memory)
        recalled = torch.stack(steps, 1).flatten(0, 1)
        matching = (recalled * numbers[:, None, :, IS_TARGET, None]).sum(2)
        offers = torch.eye(ROWS, TOP_NUMBER, device=inputs.device)[:, None]
        swapping = game[:, SWAPPING, None, None, None]
        logits, summary = self._score(
            torch.cat([numbers, recalled.sum(1)], -1),
            torch.where(swapping > 0, offers, recalled.transpose(2, 3)),
            torch.cat([actions, matching, recalled.sum(2)], -1),
            game,
        )
        return logits, summary, memory


class MemorylessScorer(RememberingScorer, kind="memoryless"):
    """Its cells are wiped before every move."""

    remembers = False


class Critic(nn.Module):
    def __init__(self, summary_sizes: tuple[int, int], sees_state: bool) -> None:
        super().__init__()
        width, embedding = summary_sizes
        self.secrets = None
        if sees_state:
            self.secrets = hidden_layer(embedding + _SECRETS_PER_NUMBER, width // 2)
        self.hidden = hidden_layer(width + 2 * (width // 2) * sees_state, width)
        self.value = _output_layer(width, 1)

    def forward(self, summary: Summary, hidden_cards: Tensor | None) -> Tensor:
        context, embedded = summary
        if self.secrets is not None and hidden_cards is not None:
            by_number = hidden_cards.view(len(hidden_cards), -1, TOP_NUMBER).transpose(1, 2)
            if embedded is not None:
                by_number = torch.cat([embedded, by_number], -1)
            context = torch.cat([context, *_pooled(self.secrets(by_number).relu_())], 1)
        return self.value(self.hidden(context).relu_())
