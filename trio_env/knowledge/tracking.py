"""A game together with what its seats know, and the one door between the two: `fill_view`."""

from trio_env._native import compiled
from trio_env._native.copying import clear_struct, copy_struct
from trio_env._native.counts import highest, lowest, numbers_held
from trio_env._native.structs import Array, Struct, struct
from trio_env.engine import rules as engine
from trio_env.engine.actions import DECLINE, NUM_ACTIONS, seat_after, source_of
from trio_env.engine.state import (
    BY_NUMBER,
    FIRST_MIDDLE,
    MAX_SEATS,
    OVER,
    PUBLIC,
    RECENT_EVENTS,
    STATE,
    SWAPPING,
    SWAPS,
    TRIO,
)
from trio_env.knowledge.recall import (
    BOUNDS,
    RECALL,
    close_bounds,
    note_hand_card,
    note_reveal,
    start_recall,
)
from trio_env.knowledge.swaps import PAIR_FIT, PARTNERSHIP, note_own_swap, note_team_swap

TEAM_KNOWLEDGE = struct(pairs=PAIR_FIT, partnerships=(PARTNERSHIP, MAX_SEATS))
GAME = struct(
    state=STATE,
    recall=RECALL,
    own_hands=(BOUNDS, MAX_SEATS),  # each hand as its holder knows it
    team=TEAM_KNOWLEDGE,
)

VIEW = struct(
    public=PUBLIC,
    recall=RECALL,
    partnership=PARTNERSHIP,  # on team tables
    pairs=PAIR_FIT,  # on team tables
    seat="i8",
    hand=("i1", BY_NUMBER),
    offer="i1",  # this seat's, while a round of swaps goes on
    hands=(BOUNDS, MAX_SEATS),  # the public bounds, plus this seat's own hand and swaps
)


@compiled
def start_game(game: Struct, rules: Struct, deck: Struct) -> None:
    if rules.teams or game.state.public.rules.teams:
        clear_struct(game.team)
    engine.start(game.state, rules, deck)
    start_recall(game.recall, rules)
    look_at_own_hands(game)
    if rules.teams:
        for seat in range(rules.num_players):
            copy_struct(game.team.partnerships[seat].partner, game.recall.hands[seat])


@compiled
def look_at_own_hands(game: Struct) -> None:
    for seat in range(game.state.public.rules.num_players):
        bounds, hand = game.own_hands[seat], game.state.hands[seat]
        held = numbers_held(hand)
        bounds.ends[0], bounds.ends[1] = lowest(held), highest(held)
        for number in range(BY_NUMBER):
            bounds.at_least[number] = bounds.at_most[number] = hand[number]


@compiled
def may_play(game: Struct, action: int) -> bool:
    public = game.state.public
    return engine.is_legal(public, game.state.hands[public.player], action)


@compiled
def play(game: Struct, action: int) -> None:
    """Play a legal action, and let every seat take note."""
    public = game.state.public
    target, events, face_up = public.target, public.num_events, 0
    if action < FIRST_MIDDLE:
        holder = source_of(action, public.player, public.rules.num_players) >> 1
        face_up = public.hand_sizes[holder] - engine.cards_left(public, holder)
    engine.step(game.state, action)
    if public.num_events == events:
        return
    event = public.recent[events % RECENT_EVENTS]
    if event.kind == SWAPS or event.kind == TRIO:
        look_at_own_hands(game)
    if event.kind == SWAPS:
        _note_swaps(game, event)
        return
    note_reveal(game.recall, public, event, target, face_up)
    if public.rules.teams:
        _let_partners_note(game, event, target, face_up)


@compiled
def _let_partners_note(game: Struct, event: Struct, target: int, face_up: int) -> None:
    public = game.state.public
    for seat in range(public.rules.num_players):
        partner = seat_after(seat, public.rules.num_sides, public.rules.num_players)
        partnership = game.team.partnerships[seat]
        bounds = partnership.partner
        if event.source >> 1 == partner:
            note_hand_card(bounds, event, target, face_up)
        if event.kind == TRIO:
            bounds.at_least[event.number] = bounds.at_most[event.number] = 0
            partnership.given[event.number] = 0
        close_bounds(bounds, public.hand_sizes[partner])


@compiled
def _note_swaps(game: Struct, event: Struct) -> None:
    public, offers = game.state.public, game.state.offers
    teams = public.rules.num_sides
    game.recall.was_news[(public.num_events - 1) % RECENT_EVENTS] = False
    for team in range(teams):
        if (event.source >> team) & 1:
            note_team_swap(game.recall, game.team.pairs, public, team)
            for seat, partner in ((team, team + teams), (team + teams, team)):
                partnership = game.team.partnerships[seat]
                note_own_swap(partnership, offers[seat], offers[partner], public.num_events - 1)
                close_bounds(partnership.partner, public.hand_sizes[partner])


@compiled
def fill_view(view: Struct, game: Struct, seat: int) -> None:
    """Copy out all that `seat` may know. `view` must be zeroed, or of a game on the same table."""
    public = game.state.public
    copy_struct(view.public, public)
    copy_struct(view.recall, game.recall)
    view.seat = seat
    view.offer = game.state.offers[seat] if public.phase == SWAPPING else 0
    for other in range(MAX_SEATS):
        copy_struct(view.hands[other], game.recall.hands[other])
    copy_struct(view.hands[seat], game.own_hands[seat])
    for number in range(BY_NUMBER):
        view.hand[number] = game.state.hands[seat, number]
    if public.rules.teams:
        copy_struct(view.pairs, game.team.pairs)
        copy_struct(view.partnership, game.team.partnerships[seat])
        partner = seat_after(seat, public.rules.num_sides, public.rules.num_players)
        copy_struct(view.hands[partner], view.partnership.partner)


@compiled
def write_mask(view: Struct, mask: Array) -> None:
    """Off turn the mask is empty. Once the game is over it holds DECLINE alone, for the toolkits
    that fail on an empty one."""
    public = view.public
    for action in range(NUM_ACTIONS):
        mask[action] = 0
    if public.phase == OVER:
        mask[DECLINE] = 1
    elif public.player == view.seat:
        engine.mark_legal(public, view.hand, mask)
