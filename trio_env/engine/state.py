"""The state of one game, split into what is public and what is secret.

Arrays over numbers are indexed by the number itself, so entry 0 is unused.
A *source* is where a card is revealed from: `2 * seat` for that hand's low end,
`2 * seat + 1` for its high end, `12 + i` for middle place `i`.
"""

import functools

import numpy as np

from trio_env._native.structs import Array, struct
from trio_env.engine.settings import MODES, Settings

MAX_SEATS = 6
MAX_TEAMS = 3
MAX_PLACES = 10  # in a hand, and in the middle
TOP_NUMBER = 12
BY_NUMBER = TOP_NUMBER + 1
COPIES = 3
FIRST_MIDDLE = 2 * MAX_SEATS
NUM_SOURCES = FIRST_MIDDLE + MAX_PLACES
RECENT_EVENTS = 32  # at most 23 happen between two moves of one seat
NOBODY = -1

REVEALING, SWAPPING, OVER = range(3)
PHASES = ("reveal", "swap", "over")
UNDECIDED, SEVENS, THREE_TRIOS, CONNECTED, TRUNCATED, FORFEIT = range(6)
ENDINGS = (None, "sevens", "three_trios", "connected", "truncated", "forfeit")
MATCH, MISS, TRIO, SWAPS = range(4)

# Single numbers are int64, so that each compiled function is compiled for one type only.
RULES = struct(
    num_players="i8",
    num_sides="i8",
    mode="i8",  # its place in MODES, which only names it
    three_trios_win="?",
    connected_trios_win="?",
    teams="?",
    top_number="i8",
    hand_size="i8",
    middle_size="i8",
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
    for name in ("num_players", "num_sides", "teams", "top_number", "hand_size", "middle_size"):
        rules[name] = getattr(settings, name)
    rules["mode"], rules["max_turns"] = list(MODES).index(settings.mode), settings.max_turns
    for condition, wins in MODES[settings.mode]._asdict().items():
        rules[condition] = wins
    return rules


@functools.lru_cache(maxsize=64)
def _settings(num_players: int, mode: int, teams: bool, max_turns: int) -> Settings:
    return Settings(num_players, list(MODES)[mode], teams, max_turns)


def settings_of(rules: Array) -> Settings:
    """The reverse of `rules_of`."""
    return _settings(
        *(rules[name].item() for name in ("num_players", "mode", "teams", "max_turns"))
    )
