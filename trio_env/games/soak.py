"""Plays random moves in compiled code, and checks the rules' invariants after each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine.actions import NUM_ACTIONS
from trio_env.engine.deal import DECK, shuffle
from trio_env.engine.rules import is_legal, payoff, start, step
from trio_env.engine.settings import Settings
from trio_env.engine.state import (
    BY_NUMBER,
    COPIES,
    DRAW,
    FIRST_MIDDLE,
    NOBODY,
    OVER,
    RECENT_EVENTS,
    STATE,
    TRUNCATED,
    rules_of,
)
from trio_env.engine.streams import Key, Purpose, fold_in, root_key, uniform

_INVARIANTS = (
    "cards are conserved",
    "hands are sorted",
    "a legal move exists",
    "payoffs sum to zero",
)
_CONSERVED, _SORTED, _CAN_MOVE, _ZERO_SUM = range(len(_INVARIANTS))
_ALL_HOLD = -1
_MOVES_PER_CALL = 2_000_000  # compiled code cannot be interrupted, so it returns often
_BLIND_TRIES = 64

_RUN = struct(
    state=STATE,
    deck=DECK,
    moves="i8",
    games="i8",
    draws="i8",
    copies=("i1", BY_NUMBER),  # working memory
)


class BrokenInvariant(AssertionError):
    """The engine reached a position that the rules forbid."""


class Tally(NamedTuple):
    moves: int
    games: int  # that were dealt; the last is left unfinished


@compiled
def _random_action(run: Struct, key: Key) -> int:
    """A legal action, or -1 if there is none."""
    public = run.state.public
    for tries in range(_BLIND_TRIES + NUM_ACTIONS):
        run.draws += 1
        blind = int(uniform(key, run.draws) * NUM_ACTIONS)
        action = blind if tries < _BLIND_TRIES else tries - _BLIND_TRIES
        if is_legal(public, run.state.hands[public.player], action):
            return action
    return -1


@compiled
def _cards_are_conserved(run: Struct) -> bool:
    state, public, copies = run.state, run.state.public, run.copies
    wrong = 0
    for number in range(BY_NUMBER):
        copies[number] = 0 if public.taken_by[number] == NOBODY else COPIES
    for seat in range(public.rules.num_players):
        size = 0
        for number in range(BY_NUMBER):
            copies[number] += state.hands[seat, number]
            size += abs(state.hands[seat, number])
        wrong += size != public.hand_sizes[seat]
    for place in range(public.rules.middle_size):
        copies[state.middle[place]] += 1
        wrong += (state.middle[place] != 0) != public.in_middle[place]
    for number in range(1, BY_NUMBER):
        wrong += copies[number] != (COPIES if number <= public.rules.top_number else 0)
    return wrong == 0


@compiled
def _came_from_the_end(state: Struct, event: Struct, target: int, behind: int) -> bool:
    """Whether all cards that lay nearer to that end of the hand were face up already."""
    hand, number = state.hands[event.source >> 1], int(event.number)
    first, last = (number + 1, BY_NUMBER) if event.source & 1 else (1, number)
    nearer = 0
    for other in range(first, last):
        nearer += hand[other]
    was_there = hand[number] > 0 or state.public.taken_by[number] != NOBODY
    return was_there and nearer == (0 if number == target else behind)


@compiled
def _payoffs_are_sound(public: Struct) -> bool:
    total = best = 0.0
    for seat in range(public.rules.num_players):
        total += payoff(public, seat)
        best = max(best, payoff(public, seat))
    has_winner = public.ending != TRUNCATED and public.ending != DRAW
    return abs(total) < 1e-9 and best == has_winner


@kernel(allocates=True)
def _play_until(runs: Array, rules: Array, deals: Key, choices: Key, moves: int) -> int:
    """Return the first invariant that breaks, or _ALL_HOLD."""
    run = runs[0]
    public = run.state.public
    while run.moves < moves:
        if run.games == 0 or public.phase == OVER:
            shuffle(run.deck, rules[0], fold_in(deals, run.games))
            start(run.state, rules[0], run.deck)
            run.games += 1
        action = _random_action(run, choices)
        if action < 0:
            return _CAN_MOVE
        events, target, behind = public.num_events, public.target, 0
        if action < FIRST_MIDDLE:
            holder = (public.player + (action >> 1)) % public.rules.num_players
            behind = public.face_up[2 * holder + (action & 1)]
        step(run.state, action)
        run.moves += 1
        if not _cards_are_conserved(run):
            return _CONSERVED
        event = public.recent[events % RECENT_EVENTS]
        if action < FIRST_MIDDLE and not _came_from_the_end(run.state, event, target, behind):
            return _SORTED
        if public.phase == OVER and not _payoffs_are_sound(public):
            return _ZERO_SUM
    return _ALL_HOLD


def soak(settings: Settings, moves: int, seed: int) -> Iterator[Tally]:
    """Play `moves` random moves on one table, and yield the tally so far now and then."""
    runs = np.zeros(1, _RUN)
    deals, choices = (
        root_key(seed, p, *settings.name.encode()) for p in (Purpose.PLAY, Purpose.AGENT)
    )
    for played in range(0, moves, _MOVES_PER_CALL):
        until = min(played + _MOVES_PER_CALL, moves)
        broken = _play_until(runs, rules_of(settings), deals, choices, until)
        tally = Tally(int(runs["moves"][0]), int(runs["games"][0]))
        if broken != _ALL_HOLD:
            raise BrokenInvariant(
                f"'{_INVARIANTS[broken]}' failed on {settings.name} with seed {seed}, "
                f"after move {tally.moves:,}, in game {tally.games:,}"
            )
        yield tally
