"""What a viewer knows by now of each number in another hand: the hindsight on that seat's moves."""

from trio_env._native import compiled
from trio_env._native.structs import Array, Struct, floats, struct
from trio_env.engine.actions import seat_after
from trio_env.engine.rules import open_connections, side_of, win_by
from trio_env.engine.state import COPIES, MAX_SEATS, NOBODY, UNDECIDED
from trio_env.knowledge.reading.guesses import open_copies
from trio_env.knowledge.recall import copies_in

_SWAP = struct(**floats("gave", "received", "lies_beyond", "lies_within"))
HAND_FEATURES = struct(
    **floats("in_play", "is_seven", "wins", "connections", "near_an_end", "is_open", "rate"),
    **floats("clear", "at_an_end", "holds", "own", "own_at_an_end", "own_secret", "in_reach"),
    **floats("moves", "players", "connecting", "spicy"),
    has=("f4", COPIES),  # or had, when the trio was taken
    loose=("f4", COPIES),
    **floats("is_partner", "has_swapped", "mate_has", "mate_holds", "with_mate"),
    **floats("given", "received", "swap_age"),
    swaps=(_SWAP, 3),  # the viewer's latest, if this is its partner
)
HAND_SIZE = HAND_FEATURES.itemsize // 4
SOLO_SIZE = dict(HAND_FEATURES.fields or {})["is_partner"][1] // 4  # the rest need teams


@compiled
def write_hand_features(
    view: Struct, onlooker: Struct, guesses: Struct, seat: int, numbers: Array
) -> None:
    """`guesses` are the viewer's. `numbers` must be zeroed."""
    public, rules, bounds = view.public, view.public.rules, view.hands[seat]
    for number in range(1, rules.top_number + 1):
        features, is_taken = numbers[number - 1], public.taken_by[number] != NOBODY
        has = onlooker.gave_up[seat, number] if is_taken else bounds.at_least[number]
        for copy in range(COPIES):
            features.has[copy], features.loose[copy] = has > copy, guesses.loose[number] > copy
        features.moves = public.moves_made[seat] / (public.moves_made[seat] + 8)
        features.players, features.rate = rules.num_players / MAX_SEATS, guesses.rate[seat]
        features.connecting, features.spicy = rules.connected_trios_win, not rules.three_trios_win
        features.is_seven = number == 7
        if is_taken:
            continue
        features.in_play, features.connections = 1, open_connections(public, number) / 2
        features.wins = win_by(public, side_of(rules, seat), number) != UNDECIDED
        rank = guesses.rank[number]
        features.near_an_end = 1 / min(1 + rank, guesses.numbers_left - rank)
        features.is_open = open_copies(guesses, bounds, number) > 0
        features.clear = max(guesses.clear[2 * seat, number], guesses.clear[2 * seat + 1, number])
        features.at_an_end = number in (bounds.ends[0], bounds.ends[1])
        features.holds, features.own = guesses.holds[seat, number], view.hand[number] / 2
        own_ends = view.hands[view.seat].ends
        features.own_at_an_end = number in (own_ends[0], own_ends[1])
        features.own_secret = view.hand[number] > view.recall.hands[view.seat].at_least[number]
        features.in_reach = copies_in(guesses.reachable, number) / COPIES
        if rules.teams:
            _write_team(view, guesses, seat, number, features)


@compiled
def _write_team(view: Struct, guesses: Struct, seat: int, number: int, features: Struct) -> None:
    rules, partnership = view.public.rules, view.partnership
    mate, team = seat_after(seat, rules.num_sides, rules.num_players), side_of(rules, seat)
    features.is_partner, features.has_swapped = mate == view.seat, view.recall.has_swapped[team]
    features.mate_has, features.mate_holds = (
        view.hands[mate].at_least[number] / 2,
        guesses.holds[mate, number],
    )
    unplaced = view.recall.team_at_least[team, number] - view.hands[seat].at_least[number]
    features.with_mate = max(unplaced - view.hands[mate].at_least[number], 0) / 2
    if mate != view.seat:
        return
    features.given = partnership.given[number] / 2
    for back in range(partnership.num_swaps):
        swap = partnership.swaps[partnership.num_swaps - 1 - back]
        features.received += (swap.received == number) / 2
        if back == 0:
            features.swap_age = 6 / (5 + view.public.num_events - swap.event)
        if back < len(features.swaps):
            of_swap = features.swaps[back]
            of_swap.gave, of_swap.received = swap.gave == number, swap.received == number
            nearness = 2 / (1 + max(abs(guesses.rank[number] - guesses.rank[swap.received]), 1))
            # Beyond: between the card and the end of the hand that it probably came from.
            is_beyond = number < swap.received if swap.received < 7 else number > swap.received
            of_swap.lies_beyond = nearness * is_beyond
            of_swap.lies_within = nearness * (not is_beyond and number != swap.received)
