"""`imitate`: before PPO begins, the network learns to make another agent's moves."""

import itertools

import numpy as np
import torch
from torch import Tensor

from trio_env._native.structs import Array
from trio_env.engine.state import FIRST_MIDDLE, MAX_SEATS
from trio_env.engine.streams import Purpose, root_key
from trio_env.observation.features import ROWS
from trio_env.observation.scorer_v1 import ACTION_FEATURES
from trio_env.records import RecordArrays, read_arrays
from trio_training.fitting.games import MAX_TURNS, played
from trio_training.learner import Learner
from trio_training.networks import Actor
from trio_training.policies import Masked

_STEPS_A_GAME, _MOST_GAMES = 32, 20_000  # so that a short run is not kept waiting
_GAMES_AT_ONCE, _SEATS_IN_STEP = 128, 16
_LEARNING_RATE, _TUNING_RATE = 4e-3, 1e-3
_COLDEST = 0.25  # PPO plays at temperature 1, and must still try other moves


def imitate(learner: Learner, spec: str) -> None:
    """Behavioural cloning, in one pass over games in which that agent takes every seat."""
    config, actor = learner.config, learner.actor
    rng = np.random.default_rng(int(root_key(config.seed, Purpose.TRAINING, *b"imitation")))
    count = min(config.steps // _STEPS_A_GAME + 1, _MOST_GAMES)
    tables = config.settings(min(config.max_turns, MAX_TURNS))
    games = played(lambda *_: [learner.agents[spec]], tables, count, rng)
    optimizer = torch.optim.Adam(actor.train().parameters())
    rate = _LEARNING_RATE if config.init is None else _TUNING_RATE
    temperature = max(config.network.temperature, _COLDEST)
    for done in range(0, count, _GAMES_AT_ONCE):
        moves = read_arrays(itertools.islice(games, _GAMES_AT_ONCE), learner.inputs)
        if config.network.kind == "scorer":
            moves = _without_twins(moves, learner.inputs.split(moves.observations)["actions"])
        optimizer.param_groups[0]["lr"] = rate * (1 - done / count)
        seats = _rows_by_seat(moves, rng)
        for first in range(0, len(seats), _SEATS_IN_STEP):
            batch = seats[first : first + _SEATS_IN_STEP]
            logits = _logits(actor, moves.observations, batch) / temperature
            masks, actions = (
                torch.as_tensor(one[np.concatenate(batch)], device=logits.device)
                for one in (moves.action_masks, moves.actions)
            )
            optimizer.zero_grad()
            (-Masked(logits, masks).log_prob(actions).mean()).backward()
            torch.nn.utils.clip_grad_norm_(actor.parameters(), 1.0)
            optimizer.step()


def _without_twins(moves: RecordArrays, action_features: Array) -> RecordArrays:
    """A scorer considers only one of the unseen middle cards, and one end of a single card."""
    features = np.ascontiguousarray(action_features).view(ACTION_FEATURES)[..., 0]
    actions = moves.actions
    is_twin = (actions < ROWS) & (features["considered"][range(len(actions)), actions % ROWS] == 0)
    unseen = (features["middle"] > features["known"]).argmax(1)
    considered = np.where(actions < FIRST_MIDDLE, actions - 1, unseen)
    return moves._replace(actions=np.where(is_twin, considered, actions))


def _rows_by_seat(moves: RecordArrays, rng: np.random.Generator) -> list[Array]:
    """The rows of each seat of each game, with the seats in a random order."""
    owners = rng.permutation(MAX_SEATS * _GAMES_AT_ONCE)[MAX_SEATS * moves.games + moves.seats]
    order = owners.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)


def _logits(actor: Actor, observations: Array, seats: list[Array]) -> Tensor:
    """For the moves of these seats, one seat after another."""
    device = next(actor.parameters()).device
    if actor.memory_shape is None:
        logits: Tensor = actor(torch.as_tensor(observations[np.concatenate(seats)]).to(device))[0]
        return logits
    lengths = np.array(list(map(len, seats)))
    is_real = (np.arange(lengths.max()) < lengths[:, None]).ravel()
    padded = np.concatenate([np.resize(rows, lengths.max()) for rows in seats])
    rows = torch.as_tensor(observations[padded]).to(device)
    memory, starts = rows.new_zeros(len(seats), *actor.memory_shape), rows.new_zeros(len(rows))
    return actor.unroll(rows, memory, starts)[0][is_real]  # type: ignore[operator, no-any-return]
