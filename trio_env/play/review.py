"""Which moves of a recorded game matter: plain mistakes, and those an agent would not make."""

import functools

import numpy as np

from trio_env._native.structs import Array
from trio_env.agents.base import plays_in_batches
from trio_env.arena.diagnosis.mistakes import MISTAKES, find_mistakes, same_moves
from trio_env.knowledge.view import View
from trio_env.observation.views import ROW_KEYS, Memories, Views
from trio_env.play.analysis import Analysis
from trio_env.registry import BOTS, make_agent, parse_spec

_CLOSE_ENOUGH = 0.5  # of the probability of the agent's favourite move
_TRIES = 256  # so that each of 22 tied moves is missed less than once in 100,000 times


def mistake_in(view: View, action: int) -> str | None:
    """In words."""
    return next(
        (MISTAKES[name] for name, mask in find_mistakes(view).items() if mask[action]), None
    )


def sound_moves(view: View) -> list[int]:
    """The legal actions that are no mistake."""
    wrong = np.any(list(find_mistakes(view).values()), axis=0)
    return [action for action in view.legal_actions if not wrong[action]]


def disagrees(analysis: Analysis, spec: str, view: View, action: int) -> bool:
    """Whether the agent would play neither `action`, nor its twin, nor a move that ties with it."""
    advice, same = analysis.advice(spec, view), same_moves(view)
    if same[advice.action] == same[action]:
        return False
    if advice.probabilities is None:
        return same[action] not in same[_tied_actions(spec, view)]
    chances = np.bincount(same[list(advice.probabilities)], list(advice.probabilities.values()))
    return bool(chances[same[action]] < _CLOSE_ENOUGH * chances.max())


@functools.lru_cache(maxsize=1024)
def _tied_actions(spec: str, view: View) -> Array:
    """A bot draws among its ties, and keeps no memory, so it can be asked many times over."""
    bot = make_agent(spec, seed=0) if parse_spec(spec).built_in in BOTS else None
    if not plays_in_batches(bot):
        return np.zeros(0, np.int64)
    row_keys, generator = np.zeros(_TRIES, ROW_KEYS), np.random.PCG64(0)
    row_keys["game_key"], row_keys["move_key"] = generator.random_raw((2, _TRIES))
    return np.asarray(bot.act_batch(Views(view._record.repeat(_TRIES), row_keys, Memories(1))))
