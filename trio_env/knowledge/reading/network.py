"""The reader's network. `trio_training.fitting.reading` has its torch twin.

Each choice leaves a *trace* on its maker, for each number. Traces rest on public events alone, so
one game's serve all its seats. A viewer then joins them with all that it knows. The worse a seat's
choices have matched its cards, the greater the *doubt*, which shrinks all hints at that seat.
"""

from trio_env._native import compiled
from trio_env._native.copying import clear_struct
from trio_env._native.dense import (
    LINEAR,
    RECTIFIED,
    ROWS_AT_ONCE,
    SINGLES,
    add_products,
    apply_layer,
    layer_struct,
)
from trio_env._native.lanes import larger, strips
from trio_env._native.layers import pool
from trio_env._native.structs import Array, Struct, struct, union
from trio_env.engine.actions import seat_after
from trio_env.engine.state import MAX_SEATS, TOP_NUMBER
from trio_env.knowledge.reading.guesses import GUESSES, make_guesses
from trio_env.knowledge.reading.hand_features import (
    HAND_FEATURES,
    HAND_SIZE,
    SOLO_SIZE,
    write_hand_features,
)
from trio_env.knowledge.reading.move_features import (
    CHOICE_SIZE,
    MOVE_FEATURES,
    MOVE_SIZE,
    has_chosen,
    write_move_features,
)
from trio_env.knowledge.reading.onlooker import ONLOOKER, look_at
from trio_env.knowledge.swaps import COUNTS

TRACE = SINGLES  # floats for each seat and number
MOST_KEPT = 0.99  # of a trace by one choice, so that it stays bounded in a game of any length
_WIDE, _NARROW = 64, 32
SIZES = (
    ("move_first", MOVE_SIZE, _WIDE),
    ("move_second", _WIDE, 2 * TRACE),  # how much to forget, and what to add
    ("hand_first", 2 * TRACE + HAND_SIZE, _WIDE),  # the seat's trace, and its partner's
    ("style", 2 * _WIDE, _NARROW),
    ("style_to_hand", 2 * _NARROW, _NARROW),  # the seat's style, and all other seats' mean
    ("doubt", 2 * _NARROW, 1),  # from the same; without this layer there is no doubt
    ("hand_second", _WIDE, _NARROW),
    ("copies", _NARROW, COUNTS),
)
WEIGHTS = struct(**{name: layer_struct(inputs, outputs) for name, inputs, outputs in SIZES})
READING = struct(
    onlooker=ONLOOKER,
    traces=("f4", (MAX_SEATS, TOP_NUMBER, TRACE)),
    digest="u8",  # of the events that it has followed
)
LAYERS = struct(
    wide=("f4", (TOP_NUMBER, _WIDE)),
    narrow=("f4", (TOP_NUMBER, _NARROW)),
    choice=("f4", (ROWS_AT_ONCE, _WIDE)),  # only its first row is used
    squashed=("f4", (TOP_NUMBER, TRACE)),
    # By the other seats, in the order of play.
    hands=("f4", (MAX_SEATS, TOP_NUMBER, _NARROW)),
    pooled=("f4", (MAX_SEATS, 2 * _WIDE)),
    styles=("f4", (MAX_SEATS, _NARROW)),
    table=("f4", (MAX_SEATS, _NARROW)),
    leanings=("f4", (MAX_SEATS, _NARROW)),
)
MOVE = union(named=(MOVE_FEATURES, TOP_NUMBER), rows=("f4", (TOP_NUMBER, MOVE_SIZE)))
HAND = union(named=(HAND_FEATURES, TOP_NUMBER), rows=("f4", (TOP_NUMBER, HAND_SIZE)))
WORK = struct(guesses=GUESSES, move=MOVE, hand=HAND)


@compiled
def follow(reading: Struct, event: Struct, weights: Struct, work: Struct, layers: Struct) -> None:
    onlooker, public = reading.onlooker, reading.onlooker.state.public
    make_guesses(work.guesses, public, onlooker.recall.hands, onlooker.recall.middle)
    for seat in range(public.rules.num_players):
        if has_chosen(public, event, seat):
            clear_struct(work.move)
            write_move_features(onlooker, work.guesses, event, seat, work.move.named)
            _leave_trace(reading.traces[seat], work.move.rows, weights, layers)
    look_at(onlooker, event)


@compiled
def _leave_trace(trace: Array, features: Array, weights: Struct, layers: Struct) -> None:
    first, shared, own = weights.move_first, (0, CHOICE_SIZE, 0), (CHOICE_SIZE, MOVE_SIZE, 0)
    add_products(layers.choice, first.bias, features, first.weight, shared, LINEAR)
    add_products(layers.wide, layers.choice, features, first.weight, own, RECTIFIED)
    apply_layer(layers.narrow, layers.wide, weights.move_second, LINEAR)
    for number in range(TOP_NUMBER):
        forget, add = strips(layers.narrow)[number, 0], strips(layers.narrow)[number, 1]
        keep = MOST_KEPT / (1.0 + forget * forget)
        strips(trace)[number, 0] = keep * strips(trace)[number, 0] + add


@compiled
def write_hints(
    reading: Struct, view: Struct, weights: Struct, work: Struct, layers: Struct, hints: Array
) -> None:
    """[seat, number - 1, copies]: the log of how well that holding explains the seat's play."""
    players = view.public.rules.num_players
    make_guesses(work.guesses, view.public, view.hands, view.recall.middle)
    for other in range(players - 1):
        _embed_hand(reading, view, seat_after(view.seat, other + 1, players), weights, work, layers)
        pool(layers.pooled[other], layers.wide[:], _WIDE)
        apply_layer(layers.hands[other], layers.wide, weights.hand_second, LINEAR)
    _infer_styles(players - 1, weights, layers)
    for other in range(players - 1):
        hand, seat = layers.hands[other], seat_after(view.seat, other + 1, players)
        for number in range(TOP_NUMBER):
            for part in range(_NARROW // SINGLES):
                total = strips(hand)[number, part] + strips(layers.leanings)[other, part]
                strips(hand)[number, part] = larger(total, 0.0)
        apply_layer(layers.narrow, hand, weights.copies, LINEAR)
        trust = _trust(weights.doubt, layers.styles[other], layers.table[other])
        for number in range(TOP_NUMBER):
            for copies in range(COUNTS):
                hints[seat, number, copies] = trust * layers.narrow[number, copies]


@compiled
def _trust(layer: Struct, style: Array, table: Array) -> float:
    """From 1, without doubt, towards 0, where the belief is plain."""
    doubt = float(layer.bias[0, 0])
    for unit in range(_NARROW):
        doubt += float(style[unit]) * float(layer.weight[unit, 0])
        doubt += float(table[unit]) * float(layer.weight[_NARROW + unit, 0])
    return 1.0 / (1.0 + doubt * doubt)


@compiled
def _embed_hand(
    reading: Struct, view: Struct, seat: int, weights: Struct, work: Struct, layers: Struct
) -> None:
    """Into `layers.wide`."""
    rules, first = view.public.rules, weights.hand_first
    clear_struct(work.hand)
    write_hand_features(view, reading.onlooker, work.guesses, seat, work.hand.named)
    span = 0, HAND_SIZE if rules.teams else SOLO_SIZE, 2 * TRACE
    add_products(layers.wide, first.bias, work.hand.rows, first.weight, span, LINEAR)
    for mate in range(1 + rules.teams):
        holder = seat_after(seat, mate * rules.num_sides, rules.num_players)
        for number in range(TOP_NUMBER):
            value = strips(reading.traces)[holder, number, 0]
            strips(layers.squashed)[number, 0] = value / (1.0 + larger(value, 0.0 - value))
        span, floor = (0, TRACE, mate * TRACE), RECTIFIED if mate == rules.teams else LINEAR
        add_products(layers.wide, layers.wide, layers.squashed, first.weight, span, floor)


@compiled
def _infer_styles(others: int, weights: Struct, layers: Struct) -> None:
    """Into `layers.leanings`. The rows past `others` are worked out too, and mean nothing."""
    style, means, maxima = weights.style, (0, _WIDE, 0), (_WIDE, 2 * _WIDE, 0)
    add_products(layers.styles, style.bias, layers.pooled, style.weight, means, LINEAR)
    add_products(layers.styles, layers.styles, layers.pooled, style.weight, maxima, RECTIFIED)
    for part in range(_NARROW // SINGLES):
        total = strips(layers.styles)[0, part]
        for other in range(1, others):
            total = total + strips(layers.styles)[other, part]
        for other in range(others):
            strips(layers.table)[other, part] = total / others
    last, leanings = weights.style_to_hand, layers.leanings
    add_products(leanings, last.bias, layers.styles, last.weight, (0, _NARROW, 0), LINEAR)
    add_products(leanings, leanings, layers.table, last.weight, (0, _NARROW, _NARROW), LINEAR)
