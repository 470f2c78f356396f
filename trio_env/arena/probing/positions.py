"""Positions in which a seat that remembered everything would complete a trio."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trio_env._native import compiled, kernel
from trio_env._native.structs import Array, Struct
from trio_env.agents.forgetful import ForgetfulBot
from trio_env.engine.actions import NUM_ACTIONS, action_for
from trio_env.engine.rules import can_reveal, side_of
from trio_env.engine.settings import Settings, as_settings
from trio_env.engine.state import COPIES, EVENT, FIRST_MIDDLE, MATCH, NUM_SOURCES, SWAPS
from trio_env.engine.streams import Key, Purpose, fold_in, root_key
from trio_env.games.many import Games
from trio_env.knowledge.recall import known_next_card
from trio_env.knowledge.view import View
from trio_env.observation.encoders import masks_of
from trio_env.observation.inputs import INPUTS

# Scores are compared across releases, so a change to any of these makes a new version.
VERSION = "probe-v1"
OLDEST, POSITIONS_AN_AGE = 15, 150
_GAMES_A_ROUND, _MOST_ROUNDS, _MOST_MOVES = 4096, 8, 250
_STREAM = 22  # keeps these deals apart from those of games with the same purpose
_RATE = 0.1  # of the forgetful players, whose games are long enough to hold old cards


class Position(NamedTuple):
    """A moment of a real game at which the right move needs only memory.

    Two cards of one number lie face up. The third was shown in an earlier turn, and can be revealed
    now from the middle or from another player's hand.

    Attributes:
        view: The view of the seat on move, with the game's history.
        answers: The actions that reveal the third card. There are two if it is a hand's last card.
        age: How many turns ago that card was last shown. 1 is the turn before this one.
    """

    view: View
    answers: tuple[int, ...]
    age: int


@compiled
def _age(public: Struct, events: Array, source: int) -> int:
    """0 if the target was never shown there, or if a swap may have moved it since."""
    in_middle, turns = source >= FIRST_MIDDLE, 0
    for index in range(public.num_events - 1, -1, -1):
        event = events[index]
        if event.kind == SWAPS:
            if not in_middle and event.source >> side_of(public.rules, source >> 1) & 1:
                return 0
            continue
        turns += event.kind != MATCH
        is_there = event.source == source if in_middle else event.source >> 1 == source >> 1
        if is_there and event.number == public.target:
            return turns
    return 0


@kernel
def _find_answers(views: Array, histories: Array, answers: Array, ages: Array) -> None:
    for row in range(len(views)):
        view, public = views[row], views[row].public
        for source in range(NUM_SOURCES):
            if source >> 1 == view.seat or not can_reveal(public, source):
                continue
            if known_next_card(public, view.hands, view.recall.middle, source) == public.target:
                answers[row, action_for(source, view.seat, public.rules.num_players)] = 1
                ages[row] = _age(public, histories[row], source)


class _Found(NamedTuple):
    """The positions at one step of many games."""

    games: Array
    ages: Array
    answers: Array
    records: Array
    histories: Array

    def position(self, row: int) -> Position:
        record, answers = self.records.take([row]), self.answers[row].nonzero()[0]
        events = self.histories[row, : record["public"]["num_events"][0]].copy()
        return Position(View(record, events), tuple(answers.tolist()), int(self.ages[row]))


def _play(table: Settings, key: Key) -> Iterator[_Found]:
    games, bot = Games(_GAMES_A_ROUND, [table]), ForgetfulBot(0, _RATE)
    games.deal(games.all, fold_in(key, games.all))
    for _ in range(_MOST_MOVES):
        if not len(running := np.flatnonzero(~games.over)):
            return
        if len(close := running[games.public["num_face_up"][running] == COPIES - 1]):
            records, packed = games.views(close), games.histories(close)
            histories = np.ndarray(packed.shape, EVENT, packed)
            answers, ages = np.zeros((len(close), NUM_ACTIONS), np.int8), np.zeros_like(close)
            _find_answers(records, histories, answers, ages)
            rows = np.flatnonzero((ages > 0) & (masks_of(records) > answers).any(1))
            yield _Found(*(one.take(rows, 0) for one in (close, ages, answers, records, histories)))
        games.play(running, bot.act_batch(games.batch_of(running)))


def _draw(table: Settings, key: Key, wanted: dict[int, int]) -> dict[int, list[Position]]:
    """Up to `wanted[age]` positions of each age. No two share a game, so they are independent."""
    steps = list(_play(table, key))
    candidates = sorted(  # the oldest are the rarest, so they choose their games first
        (-age, game, step, row)
        for step, found in enumerate(steps)
        for row, (age, game) in enumerate(np.transpose([found.ages, found.games]).tolist())
    )
    drawn: dict[int, list[Position]] = {age: [] for age in wanted}
    used = set()
    for minus_age, game, step, row in candidates:
        if game not in used and len(drawn.get(-minus_age, ())) < wanted.get(-minus_age, 0):
            used.add(game)
            drawn[-minus_age].append(steps[step].position(row))
    return drawn


@functools.lru_cache(maxsize=4)
def scored_positions(table: Settings) -> tuple[Position, ...]:
    """The table's fixed set, with the ages in turn. An age that is too rare there is left out."""
    by_age: dict[int, list[Position]] = {age: [] for age in range(1, OLDEST + 1)}
    for number in range(_MOST_ROUNDS):
        missing = {age: POSITIONS_AN_AGE - len(some) for age, some in by_age.items()}
        for age, some in _draw(
            table, root_key(0, Purpose.EVALUATION, _STREAM, number), missing
        ).items():
            by_age[age] += some
        share = (number + 1) / _MOST_ROUNDS
        by_age = {
            age: some for age, some in by_age.items() if len(some) >= share * POSITIONS_AN_AGE
        }
        if all(len(some) == POSITIONS_AN_AGE for some in by_age.values()):
            break
    if not by_age:
        raise ValueError(f"games on {table.name} hardly ever need a card from an earlier turn")
    return tuple(itertools.chain(*zip(*by_age.values(), strict=True)))


def probe_table(settings: Settings | str) -> Settings:
    table = as_settings(settings)
    if table.max_turns != Settings.max_turns:
        raise ValueError("the probe's games are fixed, so it takes no max_turns")
    return table


def probe_positions(settings: Settings | str = "simple-3", seed: int = 0) -> Iterator[Position]:
    """Generate positions of the kind that `probe` asks about, to train on.

    None of them is in the set that `probe` scores, not even from another seat.

    Args:
        settings: The table, as a `Settings` or its name.
        seed: The seed of the deals.

    Returns:
        An iterator that does not end, so take from it with `itertools.islice`. It goes through the
        ages of the scored set in turn. The rarest ages come a little less often.

    Raises:
        ValueError: If there is no such table, or if it is too small to have such positions.
    """
    table = probe_table(settings)
    return _fresh(table, root_key(seed, Purpose.TRAINING, _STREAM), scored_positions(table))


def _fresh(table: Settings, key: Key, scored: tuple[Position, ...]) -> Iterator[Position]:
    def tokens(position: Position) -> bytes:  # on a small table, two deals can look the same
        return INPUTS["events-v1"].encode(position.view).tobytes()

    taken, wanted = set(map(tokens, scored)), {position.age: 50 for position in scored}
    for number in itertools.count():
        in_turn = itertools.chain(
            *itertools.zip_longest(*_draw(table, fold_in(key, number), wanted).values())
        )
        if not (fresh := [one for one in in_turn if one and tokens(one) not in taken]):
            raise ValueError(f"{table.name} is so small that the probe scores all its positions")
        yield from fresh
