"""What saved policies read is frozen, and a view's numbers depend on nothing else in its batch."""

import functools
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.support.playing import SOME_TABLES, TABLE_NAMES, positions
from trio_env import INPUTS, Game, belief, make_agent, observe, sample_deals
from trio_env.knowledge.tracking import VIEW
from trio_env.observation.views import ROW_KEYS, Memories, Views

PINS = Path(__file__).parents[1] / "samples" / "inputs-v1.json"
PLAIN_INPUTS = [
    name for name, one in INPUTS.items() if not (one.reads_choices or one.reads_history)
]


@functools.cache
def records_of(table):
    """The mover's view all through two games: one that is soon won, and one of many guesses."""
    games = (positions(table, 1, peeking, max_turns=40) for peeking in (True, False))
    return b"".join(game.view()._record.tobytes() for moves in games for game, _, _ in moves)


def as_views(records):
    return Views(records, np.zeros(len(records), ROW_KEYS), Memories(1))


def views_of(*tables):
    return np.frombuffer(bytearray().join(map(records_of, tables)), VIEW)


def digest(name, table):
    rows = INPUTS[name].encode(as_views(views_of(table)))
    return hashlib.sha256((rows + np.float32(0)).tobytes()).hexdigest()[:16]  # -0 + 0 is 0


@pytest.mark.parametrize("name", ["scorer-v1", "sightings-v1", "belief"])
def test_released_inputs_keep_their_bits(name):
    assert {table: digest(name, table) for table in TABLE_NAMES} == json.loads(PINS.read_text())[
        name
    ]


@pytest.fixture(scope="module")
def mixed():
    """Views of many tables, seats and stages, in no order."""
    records = views_of(*SOME_TABLES, "simple-6")
    return records.take(np.random.default_rng(0).permutation(len(records))[:300])


@pytest.mark.parametrize("name", [*PLAIN_INPUTS, "champion-v1"])
def test_a_row_has_the_same_bits_alone_and_in_any_batch(mixed, name):
    encode = INPUTS[name].encode if name in INPUTS else make_agent(name).logits
    together = encode(as_views(mixed))
    for size in (1, 37):
        parts = [encode(as_views(mixed[at : at + size])) for at in range(0, len(mixed), size)]
        assert np.concatenate(parts).tobytes() == together.tobytes()


@pytest.mark.parametrize("name", ["belief", "scorer-v1"])
def test_threads_do_not_share_working_memory(mixed, name):
    both_ready = threading.Barrier(2, timeout=60)

    def encode(records):
        both_ready.wait()
        return {INPUTS[name].encode(as_views(records)).tobytes() for _ in range(20)}

    halves = mixed[:150], mixed[150:]
    expected = [{INPUTS[name].encode(as_views(half)).tobytes()} for half in halves]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(encode, halves)) == expected


def test_no_views_give_no_rows(mixed):
    assert INPUTS["scorer-v1"].encode(as_views(mixed[:0])).shape == (0, INPUTS["scorer-v1"].size)
    assert make_agent("champion-v1").logits(as_views(mixed[:0])).shape == (0, 35)


@pytest.mark.parametrize("call", [belief, sample_deals, observe, INPUTS["scorer-v1"].encode])
def test_a_call_that_needs_a_view_says_so(call):
    game = Game(seed=0)
    for other in (game, observe(game.view()), None):
        with pytest.raises(TypeError, match="expected a View"):
            call(other)
