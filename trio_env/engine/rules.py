"""The rules of Trio. This is their only copy."""

from trio_env._native import compiled
from trio_env._native.copying import clear_struct, copy_struct
from trio_env._native.counts import highest, how_many, lowest, numbers_held
from trio_env._native.structs import Array, Struct
from trio_env.engine.actions import DECLINE, OFFER, seat_after, source_of
from trio_env.engine.state import (
    BY_NUMBER,
    CONNECTED,
    COPIES,
    DRAW,
    ENOUGH_TRIOS,
    FIRST_MIDDLE,
    FORFEIT,
    MATCH,
    MAX_PLACES,
    MISS,
    NOBODY,
    NUM_SOURCES,
    OVER,
    RECENT_EVENTS,
    REVEALING,
    SEVENS,
    SWAPPING,
    SWAPS,
    THREE_TRIOS,
    TOP_NUMBER,
    TRIO,
    TRUNCATED,
    UNDECIDED,
)


def connected_numbers(number: int, top_number: int = TOP_NUMBER) -> tuple[int, ...]:
    """The numbers whose sum with `number`, or difference from it, is 7."""
    return tuple(n for n in range(1, top_number + 1) if 7 in (n + number, abs(n - number)))


CONNECTIONS = tuple(sum(1 << n for n in connected_numbers(number)) for number in range(BY_NUMBER))


@compiled
def start(state: Struct, rules: Struct, deck: Struct) -> None:
    clear_struct(state)
    public = state.public
    copy_struct(public.rules, rules)
    dealt = 0
    for seat in range(rules.num_players):
        public.hand_sizes[seat] = rules.hand_size
        for _ in range(rules.hand_size):
            state.hands[seat, deck.cards[dealt]] += 1
            dealt += 1
    for place in range(rules.middle_size):
        state.middle[place] = deck.cards[dealt + place]
        public.in_middle[place] = True
    for number in range(BY_NUMBER):
        public.taken_by[number] = NOBODY
    public.deciding_side = NOBODY
    public.player = public.turn_player = deck.first_player
    if rules.teams:
        _open_swaps(state, public.deciding_side)


@compiled
def side_of(rules: Struct, seat: int) -> int:
    """`seat % rules.num_sides`, without a division."""
    return seat_after(seat, 0, rules.num_sides)


@compiled
def cards_left(public: Struct, seat: int) -> int:
    """The cards in a hand that are not face up."""
    return public.hand_sizes[seat] - public.face_up[2 * seat] - public.face_up[2 * seat + 1]


@compiled
def can_reveal(public: Struct, source: int) -> bool:
    if source >= FIRST_MIDDLE:
        return public.in_middle[source - FIRST_MIDDLE] > public.face_up[source]
    return cards_left(public, source >> 1) > 0


@compiled
def is_legal(public: Struct, hand: Array, action: int) -> bool:
    """Whether the seat on move, which holds `hand`, may play `action`."""
    if action >= NUM_SOURCES:
        return public.phase == SWAPPING and (action == DECLINE or hand[action - OFFER] > 0)
    num_players = public.rules.num_players
    if public.phase != REVEALING or 2 * num_players <= action < FIRST_MIDDLE:
        return False
    return can_reveal(public, source_of(action, public.player, num_players))


@compiled
def mark_legal(public: Struct, hand: Array, mask: Array) -> None:
    """Set the entries of an empty mask for which `is_legal` holds, with fewer branches."""
    if public.phase == SWAPPING:
        for action in range(NUM_SOURCES, DECLINE + 1):
            mask[action] = is_legal(public, hand, action)
        return
    for steps in range(public.rules.num_players):
        holder = seat_after(public.player, steps, public.rules.num_players)
        mask[2 * steps] = mask[2 * steps + 1] = cards_left(public, holder) > 0
    for source in range(FIRST_MIDDLE, NUM_SOURCES):
        mask[source] = can_reveal(public, source)


@compiled
def step(state: Struct, action: int) -> None:
    """Play a legal action. It adds one public event, or none if a swap round goes on."""
    public = state.public
    public.moves_made[public.player] += 1
    public.events_at_last_move[public.player] = public.num_events
    if public.phase == SWAPPING:
        state.offers[public.player] = 0 if action == DECLINE else action - OFFER
        _next_chooser(state)
    else:
        _reveal(state, source_of(action, public.player, public.rules.num_players))


@compiled
def forfeit(public: Struct) -> None:
    public.phase, public.ending = OVER, FORFEIT
    public.deciding_side = public.player % public.rules.num_sides


@compiled
def payoff(public: Struct, seat: int) -> float:
    if public.deciding_side == NOBODY:
        return 0.0
    sides = public.rules.num_sides
    share = 1.0 if seat % sides == public.deciding_side else -1.0 / (sides - 1)
    return -share if public.ending == FORFEIT else share


@compiled
def count_trios(trios: int) -> int:
    return how_many(trios)


@compiled
def numbers_left(public: Struct) -> int:
    """How many trios have not been taken."""
    left = public.rules.top_number
    for side in range(public.rules.num_sides):
        left -= count_trios(public.trios[side])
    return left


@compiled
def win_by(public: Struct, side: int, number: int) -> int:
    """How `side` would win by taking the trio of `number`, or UNDECIDED."""
    if number == 7:
        return SEVENS
    if public.rules.connected_trios_win and public.trios[side] & CONNECTIONS[number]:
        return CONNECTED
    needed = public.rules.trios_to_win
    if public.rules.three_trios_win and count_trios(public.trios[side]) + 1 >= needed:
        return THREE_TRIOS if needed == 3 else ENOUGH_TRIOS
    return UNDECIDED


@compiled
def open_connections(public: Struct, number: int) -> int:
    """How many numbers still in play would win together with `number`."""
    count = 0
    if public.rules.connected_trios_win:
        for other in range(1, public.rules.top_number + 1):
            if (CONNECTIONS[number] >> other) & 1 and public.taken_by[other] == NOBODY:
                count += 1
    return count


@compiled
def card_at(hand: Array, depth: int, from_high_end: int) -> int:
    """The card behind `depth` others, counted from one end of a hand; 0 if there is none."""
    held = numbers_held(hand)
    while True:
        number = highest(held) if from_high_end else lowest(held)
        depth -= hand[number]
        if depth < 0 or not held:
            return number
        held ^= 1 << number


@compiled
def _announce(public: Struct, kind: int, seat: int, source: int, number: int) -> None:
    event = public.recent[public.num_events % RECENT_EVENTS]
    event.kind, event.seat, event.source, event.number = kind, seat, source, number
    public.num_events += 1


@compiled
def _reveal(state: Struct, source: int) -> None:
    public = state.public
    if source >= FIRST_MIDDLE:
        number = state.middle[source - FIRST_MIDDLE]
    else:
        number = card_at(state.hands[source >> 1], public.face_up[source], source & 1)
    kind = MATCH
    if public.target != 0 and number != public.target:
        kind = MISS
    elif public.num_face_up == COPIES - 1:
        kind = TRIO
    _announce(public, kind, public.player, source, number)
    if kind == MATCH:
        public.target = number
        public.num_face_up += 1
        public.face_up[source] += 1
        return
    if kind == TRIO:
        _take_trio(state, number)
    _end_turn(state, kind == TRIO)


@compiled
def _take_trio(state: Struct, number: int) -> None:
    public = state.public
    for seat in range(public.rules.num_players):
        public.hand_sizes[seat] -= state.hands[seat, number]
        state.hands[seat, number] = 0
    for place in range(MAX_PLACES):
        if state.middle[place] == number:
            state.middle[place] = 0
            public.in_middle[place] = False
    side = public.player % public.rules.num_sides
    public.ending = win_by(public, side, number)
    if public.ending != UNDECIDED:
        public.deciding_side = side
    public.taken_by[number] = public.player
    public.trios[side] |= 1 << int(number)
    if public.ending == UNDECIDED and numbers_left(public) == 0:
        public.ending = DRAW


@compiled
def _end_turn(state: Struct, took_trio: bool) -> None:
    public, rules = state.public, state.public.rules
    public.target = public.num_face_up = 0
    for source in range(NUM_SOURCES):
        public.face_up[source] = 0
    public.turn += 1
    if public.ending == UNDECIDED and public.turn >= rules.max_turns:
        public.ending = TRUNCATED
    if public.ending != UNDECIDED:
        public.phase = OVER
        return
    mover = public.player
    public.player = public.turn_player = seat_after(mover, 1, rules.num_players)
    if took_trio and rules.teams:
        _open_swaps(state, mover % rules.num_sides)


@compiled
def _open_swaps(state: Struct, barred_team: int) -> None:
    public = state.public
    teams = public.rules.num_sides
    for team in range(teams):
        both_hold_cards = public.hand_sizes[team] > 0 and public.hand_sizes[team + teams] > 0
        public.may_swap[team] = team != barred_team and both_hold_cards
        state.offers[team] = state.offers[team + teams] = 0
    for steps in range(teams):
        seat = seat_after(public.turn_player, steps, public.rules.num_players)
        if public.may_swap[seat % teams]:
            public.phase, public.player = SWAPPING, seat
            return


@compiled
def _next_chooser(state: Struct) -> None:
    """Pass the choice on, or after the last one make all swaps at once."""
    public, teams = state.public, state.public.rules.num_sides
    while True:
        public.player = seat_after(public.player, 1, public.rules.num_players)
        if public.player == public.turn_player:
            break
        if public.may_swap[public.player % teams]:
            return
    swapped = 0
    for team in range(teams):
        public.may_swap[team] = False
        if state.offers[team] and state.offers[team + teams]:
            swapped |= 1 << team
            for giver, taker in ((team, team + teams), (team + teams, team)):
                state.hands[giver, state.offers[giver]] -= 1
                state.hands[taker, state.offers[giver]] += 1
    public.phase = REVEALING
    _announce(public, SWAPS, NOBODY, swapped, 0)
