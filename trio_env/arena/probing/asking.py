"""How each kind of agent is asked about positions that it did not play up to."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trio_env._native.structs import zeroed
from trio_env.agents.base import Agent, BatchAgent
from trio_env.arena.running.entrants import Entrant
from trio_env.engine.actions import as_action
from trio_env.engine.state import MAX_SEATS
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.games.many import as_actions
from trio_env.games.refusal import explain_refusal
from trio_env.knowledge.replay import earlier_views, moves_made
from trio_env.knowledge.view import View, joined
from trio_env.observation.memories import Memories
from trio_env.observation.views import ROW_KEYS, Views, move_key

_AT_ONCE = 256


def moves_of(entrant: Entrant, views: Sequence[View]) -> Iterator[int]:
    """A legal action for each view in turn. The agent's own errors pass through."""
    moves = _in_batches if entrant.is_batched else _one_by_one
    for view, action in zip(views, moves(entrant, views), strict=True):
        if not view.action_mask[action]:
            raise ValueError(explain_refusal(view, action))
        yield action


def _in_batches(entrant: Entrant, views: Sequence[View]) -> Iterator[int]:
    """`Views.memory` shows such an agent the earlier views, if it keeps a memory."""
    agent: BatchAgent | Any = entrant.instance(0)
    for first in range(0, len(views), _AT_ONCE):
        some = views[first : first + _AT_ONCE]
        yield from as_actions(agent.act_batch(_batch_of(some, first)), len(some), "row").tolist()


def _batch_of(views: Sequence[View], first: int) -> Views:
    """Each view as a game of its own, whose random draws depend on its place in the set."""
    records, rows = joined(view._record for view in views), np.arange(len(views))
    histories = np.zeros((len(views), max(len(view._events) for view in views)), np.int32)
    for history, view in zip(histories, views, strict=True):
        history[: len(view._events)] = view._events.view(np.int32)
    keys = zeroed(len(views), ROW_KEYS)
    keys["shared_key"] = fold_in(root_key(0, Purpose.AGENT), first + rows)
    keys["game_key"] = fold_in(keys["shared_key"], records["seat"])
    keys["move_key"] = move_key(keys["game_key"], moves_made(records))
    keys["slot"], keys["history_at"] = rows * MAX_SEATS + records["seat"], rows
    return Views(records, keys, Memories(len(views)), histories)


def _one_by_one(entrant: Entrant, views: Sequence[View]) -> Iterator[int]:
    """As in the arena, each instance has one seat, and plays one game at a time."""
    instances: dict[int, Agent] = {}
    for view in views:
        if view.seat not in instances:
            instances[view.seat] = entrant.instance(view.seat)
        agent = instances[view.seat]
        for earlier in () if getattr(agent, "shareable", False) else earlier_views(view):
            agent.act(earlier)
        yield as_action(agent.act(view))
