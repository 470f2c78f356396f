"""Fits the reader, by the likelihood of the true hands under the read belief.

The gradient of that likelihood for a hint is the truth less the belief, so none has to pass
through the solver. Since whole deals are weighed, no hint repeats what the solver works out.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from trio_env import TABLES
from trio_env._native import kernel
from trio_env._native.structs import Array, zeroed
from trio_env.engine.state import EVENT, MAX_SEATS, TOP_NUMBER
from trio_env.knowledge.hints import STRONGEST
from trio_env.knowledge.reading.network import MOST_KEPT
from trio_env.knowledge.reading.onlooker import ONLOOKER
from trio_env.knowledge.reading.reader import READER, Reader
from trio_env.knowledge.swaps import COUNTS
from trio_env.knowledge.view import joined
from trio_env.records import GameRecord
from trio_env.records.arrays import replayed
from trio_training.fitting.caution import Caution
from trio_training.fitting.holdings import chances_of_holdings
from trio_training.fitting.optimiser import Optimiser
from trio_training.fitting.reading_features import choices_of, hands_of
from trio_training.fitting.styles import many_styles

KIND, default_lineup = READER, many_styles
UNUSABLE = "without a move"
# The most played tables come more often, and so do those on which a swap says the most.
DEFAULT_TABLES = (*TABLES, *["simple-3"] * 17, "spicy-3", *["simple-4-teams", "spicy-4-teams"] * 2)
_MOST_MOVES = 100  # of a game; only poor players need more
_GAMES_IN_STEP = 48
_VIEWS_IN_GAME = 6
_LEARNING_RATE, _TUNING_RATE = 4e-3, 1.5e-3


class Batch(NamedTuple):
    """Some views of some games. Choices are counted from 1, and 0 stands for none."""

    views: Array
    games: Array  # [view]: its place among the records
    truth: Array  # [view, seat, number - 1]: the copies held
    choice_features: Array
    previous: Array  # [choice]: the same seat's choice before it
    hand_features: Array
    holders: Array  # as in `Hands`
    latest: Array  # [hand, 2]: the last choice before the view, of the seat and of its partner


def is_usable(record: GameRecord) -> bool:
    return bool(record.moves)


def fit(
    records: Sequence[GameRecord],
    epochs: int,
    rng: np.random.Generator,
    report: Callable[[float], None],
    start: Reader | None = None,
) -> dict[str, Array]:
    """From nothing, or gently on from the reader `start`, whose layers it keeps to."""
    optimiser = Optimiser(KIND, _TUNING_RATE if start else _LEARNING_RATE, rng, with_muon=True)
    if start:
        for name, weight in optimiser.layers.state_dict().items():
            weight.copy_(torch.tensor(start.weights.get(name, 0.0)))  # a doubt of 0 stays 0
    else:
        for parameter in optimiser.layers["copies"].parameters():
            nn.init.zeros_(parameter)  # so that it starts from plain belief
    doubts = not start or "doubt.weight" in start.weights
    caution = Caution(optimiser.layers["style"]) if doubts else None
    for games in optimiser.batches(records, _GAMES_IN_STEP, epochs):
        batch = batch_from(games, rng)
        hints = hints_in(optimiser.layers, batch)
        chances = chances_of_holdings(batch.views, hints.detach().numpy())
        gradient = torch.from_numpy(chances - np.eye(COUNTS, dtype=np.float32)[batch.truth])
        losses = (gradient * hints.clamp(-STRONGEST, STRONGEST)).sum((1, 2, 3))
        beyond = (hints.abs() - STRONGEST).relu()  # there a hint has no effect, so pull it back
        loss = 0.01 * beyond.square().sum()
        if caution:
            seen = [games[slot] for slot in batch.games]
            losses = losses * caution.weights(seen, losses.detach())
            rows, seats, _ = batch.holders.T
            loss = loss + caution.naming_loss([seen[row] for row in rows], seats)
        optimiser.step((loss + losses.sum()) / len(hints))
        report(optimiser.progress)
    return {n: one for n, one in optimiser.weights().items() if not start or n in start.weights}


def with_doubt(reader: Reader, rng: np.random.Generator) -> Reader:
    """A reader without the layer of doubt gets it, and fresh layers of style with it."""
    if "doubt.weight" in reader.weights:
        return reader
    fresh = Optimiser(KIND, 0, rng).weights()  # in reading-v1, one style unit of 32 is alive
    kept = {name: one for name, one in reader.weights.items() if not name.startswith("style.")}
    kept["style_to_hand.weight"] = 0.1 * fresh["style_to_hand.weight"]
    return Reader(fresh | kept)


def batch_from(records: Sequence[GameRecord], rng: np.random.Generator) -> Batch:
    """Views of any seat, at random moves of each game."""
    lengths = np.minimum([len(record.moves) for record in records], _MOST_MOVES)
    slots = np.arange(len(records)).repeat(_VIEWS_IN_GAME)
    shares = (np.arange(len(slots)) % _VIEWS_IN_GAME + rng.random(len(slots))) / _VIEWS_IN_GAME
    moments = (shares * lengths[slots]).astype(np.int64)
    order = moments.argsort(kind="stable")
    slots, moments = slots[order], moments[order]
    seats = rng.integers(np.array([record.settings.num_players for record in records])[slots])
    bounds, seen, truth = np.searchsorted(moments, np.arange(lengths.max() + 1)), [], []
    for step, (games, _) in enumerate(replayed(records, _MOST_MOVES)):
        if (now := slice(bounds[step], bounds[step + 1])).start < now.stop:
            seen.append(games.views(slots[now], seats[now]))
            truth.append(games.records["state"]["hands"][slots[now], :, 1:])
    views, onlookers = joined(seen), zeroed(len(records), ONLOOKER)
    stops = np.zeros(len(records), np.int64)
    np.maximum.at(stops, slots, views["public"]["num_events"])
    events = np.ascontiguousarray(games.histories(games.all)).view(EVENT)
    choices = choices_of(onlookers, games.views(games.all), events, stops)
    hands = hands_of(onlookers, slots, views)
    slot, seat, event = choices.makers.T
    last_before = np.zeros((len(records), MAX_SEATS, stops.max() + 1), np.int64)
    last_before[slot, seat, event + 1] = np.arange(1, len(slot) + 1)
    last_before = np.maximum.accumulate(last_before, 2)
    rows, holders = hands.holders[:, :1], hands.holders[:, 1:]
    latest = last_before[slots[rows], holders, views["public"]["num_events"][rows]]
    latest[holders[:, 0] == holders[:, 1], 1] = 0
    previous = last_before[slot, seat, event]
    return Batch(views, slots, np.concatenate(truth), choices.features, previous, *hands, latest)


def hints_in(layers: nn.ModuleDict, batch: Batch) -> Tensor:
    """The twin of `Reader.read_view`."""
    moves = layers["move_first"](torch.from_numpy(batch.choice_features)).relu()
    forget, add = layers["move_second"](moves).chunk(2, -1)
    traces = _Traces.apply(MOST_KEPT / (1 + forget.square()), add, batch.previous)
    latest = traces.index_select(0, torch.from_numpy(batch.latest).flatten())
    pairs = nn.functional.softsign(latest).unflatten(0, (-1, 2)).unbind(1)
    hidden = layers["hand_first"](
        torch.cat([*pairs, torch.from_numpy(batch.hand_features)], -1)
    ).relu()
    styles = layers["style"](torch.cat([hidden.mean(1), hidden.max(1).values], 1)).relu()
    rows, seats, _ = torch.from_numpy(batch.holders).T
    tables = torch.zeros(len(batch.views), styles.shape[1]).index_add(0, rows, styles)
    tables = tables / rows.bincount()[:, None]
    style = torch.cat([styles, tables[rows]], 1)[:, None]
    hidden = (layers["hand_second"](hidden) + layers["style_to_hand"](style)).relu()
    hints = layers["copies"](hidden) / (1 + layers["doubt"](style).square())
    blank = torch.zeros(len(batch.views), MAX_SEATS, TOP_NUMBER, COUNTS)
    return blank.index_put((rows, seats), hints)


class _Traces(torch.autograd.Function):
    """The trace after each choice. In torch, this loop would take most of the time."""

    @staticmethod
    def forward(context: Any, keep: Tensor, add: Tensor, previous: Array) -> Tensor:
        kept = keep.detach().flatten(1).numpy()
        traces = torch.cat([add.new_zeros(1, *add.shape[1:]), add])
        _run_forward(kept, previous, traces.flatten(1).numpy())
        context.kept, context.previous = kept, previous
        context.save_for_backward(traces)
        return traces

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        gradient = gradient.clone(memory_format=torch.contiguous_format)
        _run_backward(context.kept, context.previous, gradient.flatten(1).numpy())
        before = context.saved_tensors[0].index_select(0, torch.from_numpy(context.previous))
        return gradient[1:] * before, gradient[1:], None


@kernel
def _run_forward(keep: Array, previous: Array, traces: Array) -> None:
    for row, before in enumerate(previous):
        for unit in range(keep.shape[1]):
            traces[row + 1, unit] += keep[row, unit] * traces[before, unit]


@kernel
def _run_backward(keep: Array, previous: Array, gradient: Array) -> None:
    for row in range(len(previous) - 1, -1, -1):
        before = previous[row]
        for unit in range(keep.shape[1]):
            gradient[before, unit] += keep[row, unit] * gradient[row + 1, unit]
