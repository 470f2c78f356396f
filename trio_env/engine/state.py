"""The state of one game, split into what is public and what is secret.

Arrays over numbers are indexed by the number itself, so entry 0 is unused.
A *source* is where a card is revealed from: `2 * seat` for that hand's low end,
`2 * seat + 1` for its high end, `12 + i` for middle place `i`.
"""

import functools

import numpy as np

from trio_env._native.structs import Array, struct
from trio_env.engine.settings import COPIES as COPIES
from trio_env.engine.settings import MAX_PLACES as MAX_PLACES
from trio_env.engine.settings import MAX_SEATS as MAX_SEATS
from trio_env.engine.settings import MODES, Settings
from trio_env.engine.settings import TOP_NUMBER as TOP_NUMBER

MAX_TEAMS = 3
BY_NUMBER = TOP_NUMBER + 1
FIRST_MIDDLE = 2 * MAX_SEATS
NUM_SOURCES = FIRST_MIDDLE + MAX_PLACES
RECENT_EVENTS = 32  # at most 23 happen between two moves of one seat
NOBODY = -1

REVEALING, SWAPPING, OVER = range(3)
PHASES = ("reveal", "swap", "over")
UNDECIDED, SEVENS, THREE_TRIOS, CONNECTED, TRUNCATED, FORFEIT, DRAW, ENOUGH_TRIOS = range(8)
ENDINGS = (
    *(None, "sevens", "three_trios", "connected", "truncated", "forfeit"),
    *("draw", "enough_trios"),  # never on a standard table
)
MATCH, MISS, TRIO, SWAPS = range(4)

# Single numbers are int64, so that each compiled function is compiled for one type only.
RULES = struct(
    table="i8",  # the bytes of its players, mode, teams and sizes: the same for the same table
    num_players="i8",
    num_sides="i8",
    mode="i8",  # its place in MODES, which only names it
    three_trios_win="?",
    connected_trios_win="?",
    teams="?",
    top_number="i8",
    hand_size="i8",
    middle_size="i8",
    trios_to_win="i8",
    max_turns="i8",
)

EVENT = struct(
    kind="i1",  # MATCH: the turn goes on. MISS or TRIO: it ends. SWAPS: a round of swaps ends.
    seat="i1",  # who revealed the card
    source="i1",  # where it came from; for SWAPS, one bit for each team that swapped
    number="i1",
)

PUBLIC = struct(
    rules=RULES,
    phase="i8",
    player="i8",  # the seat on move
    turn_player="i8",  # whose turn it is, or comes after the swaps
    turn="i8",  # finished turns
    hand_sizes=("i1", MAX_SEATS),  # face-up cards included
    in_middle=("i1", MAX_PLACES),
    target="i8",  # the number that lies face up, or 0
    num_face_up="i8",
    face_up=("i1", NUM_SOURCES),  # how many came from each source
    taken_by=("i1", BY_NUMBER),  # the seat that took each trio
    trios=("i2", MAX_SEATS),  # for each side, one bit a number
    may_swap=("i1", MAX_TEAMS),
    ending="i8",
    deciding_side="i8",  # the side that won or forfeited
    num_events="i8",
    recent=(EVENT, RECENT_EVENTS),  # event `i` is at `i % RECENT_EVENTS`
    moves_made=("i4", MAX_SEATS),
    events_at_last_move=("i4", MAX_SEATS),
)

STATE = struct(
    public=PUBLIC,
    # Secret. A hand is its count of each number, so it is sorted by construction.
    hands=("i1", (MAX_SEATS, BY_NUMBER)),
    middle=("i1", MAX_PLACES),
    offers=("i1", MAX_SEATS),  # of the current or latest round of swaps; 0 is none
)


@functools.lru_cache(maxsize=64)
def rules_of(settings: Settings) -> Array:
    """`settings` as an array of one RULES record."""
    rules = np.zeros(1, RULES)
    mode = list(MODES).index(settings.mode)
    sizes = settings.top_number, settings.hand_size, settings.trios_to_win
    table = int.from_bytes(bytes([settings.num_players, mode, settings.teams, *sizes]), "little")
    others = {"table": table, "mode": mode} | MODES[settings.mode]._asdict()
    for name in {*(RULES.names or ())} - {"padding"}:
        rules[name] = others[name] if name in others else getattr(settings, name)
    return rules


@functools.lru_cache(maxsize=256)
def table_settings(table: int, max_turns: int = 10_000) -> Settings:
    """The settings that the `table` of a RULES record stands for."""
    players, mode, teams, top, hand, trios = table.to_bytes(6, "little")
    seats = players, list(MODES)[mode], bool(teams)
    return Settings(*seats, max_turns, top_number=top, hand_size=hand, trios_to_win=trios)


def settings_of(rules: Array) -> Settings:
    """The reverse of `rules_of`."""
    return table_settings(rules["table"].item(), rules["max_turns"].item())
