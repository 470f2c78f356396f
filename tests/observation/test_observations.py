"""What each level must hold and must not, read back through the named layout."""

from collections import Counter

import numpy as np
import pytest

from tests.support.model import SIZES, Model
from tests.support.playing import (
    LEVELS,
    OTHER_TABLES,
    SOME_TABLES,
    TABLE_NAMES,
    chosen_deal,
    make_env,
    make_game,
    pass_to,
    peeking_game,
    play,
    positions,
    same_observation,
)
from trio_env import ACTION_NAMES, STATE_LAYOUT, belief, observation_layout, observe


def parts_of(view, level="recall"):
    return observation_layout(level).split(observe(view, level)["observation"])


def numbers_in(row):
    return [index + 1 for index, value in enumerate(row.tolist()) if value]


def copies_in(row):
    return Counter({index + 1: round(3 * v) for index, v in enumerate(row.tolist()) if v})


def source_for(seat, players, holder, end, place):
    return 12 + place if holder is None else 2 * ((holder - seat) % players) + (end == "high")


def events_in(parts, sides):
    """The events that an observation reports, as (row, source, number) and sets of teams."""
    events = []
    for row in range(-1, 6):
        reveals = np.argwhere(parts["recent_sources"][row]).tolist() if row >= 0 else []
        for order, source in reveals:
            missed = order == len(reveals) - 1 and numbers_in(parts["recent_miss"][row])
            events.append((row, source, *(missed or numbers_in(parts["recent_number"][row]))))
        if teams := np.flatnonzero(parts["recent_swaps"][row + 1, :sides]).tolist():
            events.append(set(teams))
    return events


def events_since_acting(model, seat):
    events = []
    for event in model.history[model.last_acted[seat] :]:
        if len(event) > 1:
            player, number, _, *where = event
            source = source_for(seat, model.players, *where)
            events.append(((player - seat) % model.players, source, number))
        elif event[0]:
            events.append({(team - seat) % model.sides for team in event[0]})
    return events


@pytest.mark.parametrize("table", TABLE_NAMES + OTHER_TABLES)
def test_table_holds_the_present_and_every_event_since_the_seat_acted(table):
    for step, (game, model, _) in enumerate(positions(table, 0, max_turns=30)):
        for seat in {model.player, step % model.players}:
            parts = parts_of(game.view(seat), "table")
            seats = [(seat + steps) % model.players for steps in range(model.players)]
            assert copies_in(parts["hand"].sum(axis=1) / 3) == Counter(model.whole_hand(seat))
            for row, other in enumerate(seats):
                assert round(10 * parts["hand_sizes"][row]) == len(model.whole_hand(other))
                assert numbers_in(parts["trios"][row]) == sorted(model.trios[other])
            in_middle = [place + 1 for place, card in enumerate(model.middle) if card]
            assert numbers_in(parts["in_middle"]) == in_middle
            assert ("reveal", "swap", "over")[parts["phase"].argmax()] == model.phase
            assert seats[parts["on_move"].argmax()] == model.player
            assert numbers_in(parts["face_up_number"]) == [model.target] * bool(model.target)
            assert parts["face_up_count"].sum() == len(model.face_up)
            shown = model.history[len(model.history) - len(model.face_up) :]
            sources = [source_for(seat, model.players, *event[3:]) for event in shown]
            assert (2 * parts["face_up_sources"]).tolist() == [*map(sources.count, range(22))]
            assert numbers_in(parts["offer"]) == [*filter(None, [model.offers.get(seat)])]
            assert events_in(parts, model.sides) == events_since_acting(model, seat)
            swap = [s[1:] for s in model.swaps[seat] if s[0] >= model.last_acted[seat]]
            gave, received = numbers_in(parts["recent_gave"]), numbers_in(parts["recent_received"])
            assert list(zip(gave, received, strict=True)) == swap


def test_table_holds_nothing_older_and_recall_does():
    deal = chosen_deal("simple-3", middle=[4, 9, 2, 11])
    first = play(make_game("simple-3", deal), "middle 0", "middle 1")
    second = play(make_game("simple-3", deal), "middle 2", "middle 3")
    assert not same_observation(observe(first.view(1), "table"), observe(second.view(1), "table"))
    for game in (first, second):
        pass_to(pass_to(game, 0), 1)
    for seat in range(3):
        views = first.view(seat), second.view(seat)
        assert same_observation(*(observe(view, "table") for view in views))
        assert not same_observation(*(observe(view, "recall") for view in views))


@pytest.mark.parametrize("table", TABLE_NAMES + OTHER_TABLES)
@pytest.mark.parametrize("peeking", [True, False])
def test_recall_holds_every_card_seen_and_nothing_untrue(table, peeking):
    for step, (game, model, notes) in enumerate(positions(table, 1, peeking, max_turns=45)):
        seat = step % model.players
        view = game.view(seat)
        parts, known_hands = parts_of(view), view.known_hands
        assert view.known_middle == notes.middle
        assert {p: n + 1 for p, n in np.argwhere(parts["middle"]).tolist()} == notes.middle
        assert known_hands[seat] == model.whole_hand(seat)
        for holder, seen in enumerate(notes.hands):
            row, truth = (holder - seat) % model.players, model.whole_hand(holder)
            for noted, known, card in zip(seen, known_hands[holder], truth, strict=True):
                assert known == card or known is noted is None
            at_least, at_most = copies_in(parts["at_least"][row]), copies_in(parts["at_most"][row])
            assert Counter(filter(None, seen)) <= at_least <= Counter(truth) <= at_most
            if seen and seen[0] and seen[-1]:
                assert (min(at_most), max(at_most)) == (seen[0], seen[-1])
        for steps in range(model.sides if model.teams else 0):
            team = (seat + steps) % model.sides
            truth = Counter(model.whole_hand(team) + model.whole_hand(model.partner(team)))
            assert notes.with_team[team] <= copies_in(parts["team_at_least"][steps]) <= truth
        if seat == model.player and model.phase == "reveal":
            said = {a: round(12 * n) for a, n in enumerate(parts["next_number"].tolist()) if n}
            assert notes.known_reveals(seat, view.hand).items() <= said.items()
            assert said.items() <= model.reveals().items()


def test_a_pair_seen_from_both_ends_counts_as_two():
    deal = chosen_deal("simple-6", [], [1, 1, 1, 5, 5], middle=[9, 5])
    game = play(make_game("simple-6", deal), "low 1", "low 1", "low 1")
    play(game, "middle 0", "low 1", "middle 0", "high 1")
    assert copies_in(parts_of(game.view(0))["at_least"][1]) == {5: 2}


def test_recall_says_which_own_cards_the_others_have_seen():
    game = make_game("simple-3", chosen_deal("simple-3", [2, 2, 3, 4, 5, 6, 8, 9, 11]))
    assert copies_in(parts_of(game.view(0))["at_least"][0]) == {}
    play(game, "low 0", "low 0", "high 0")
    assert copies_in(parts_of(game.view(0))["at_least"][0]) == {2: 2, 11: 1}


def test_recall_follows_a_swapped_card_into_the_partners_hand():
    deal = chosen_deal("simple-4-teams", [5], [], [9])
    game = play(make_game("simple-4-teams", deal), "offer 5", "decline", "offer 9", "decline")
    pass_to(pass_to(game, 1), 0)
    assert copies_in(parts_of(game.view(0))["at_least"][2]) == {5: 1}
    assert copies_in(parts_of(game.view(2))["at_least"][2]) == {9: 1}
    assert copies_in(parts_of(game.view(1))["at_least"][1]) == {}


@pytest.mark.parametrize("table", SOME_TABLES)
def test_each_level_only_adds_to_the_one_before(table):
    for step, (game, model, _) in enumerate(positions(table, 2, max_turns=30)):
        view = game.view(step % model.players)
        small, medium, large = (observe(view, level)["observation"] for level in LEVELS[:3])
        assert np.array_equal(small, medium[: len(small)])
        assert np.array_equal(medium, large[: len(medium)])
        assert large.min() >= 0
        assert large.max() <= 1
        reveals = observation_layout("belief").split(large)["belief"]
        np.testing.assert_allclose(reveals, belief(view, exact=False).reveals, atol=1e-6)
        if view.seat == model.player and model.phase == "reveal":
            np.testing.assert_allclose(reveals.sum(axis=1), view.action_mask[:22], atol=1e-5)
            assert all(reveals[action, n - 1] > 0 for action, n in model.reveals().items())


@pytest.mark.parametrize("table", TABLE_NAMES + OTHER_TABLES)
def test_rotating_the_seats_changes_no_observation(table):
    deal, moves = peeking_game(table, 3, max_turns=12)
    players, recall_size = len(deal["hands"]), observation_layout("recall").size
    shift = 1 + len(table) % (players - 1)
    rotated = deal | {
        "hands": deal["hands"][-shift:] + deal["hands"][:-shift],
        "first_player": (deal["first_player"] + shift) % players,
    }
    game, twin = make_game(table, deal), make_game(table, rotated)
    for move in moves:
        game.step(move)
        twin.step(move)
        for seat in range(players):
            first = observe(game.view(seat), "belief")
            second = observe(twin.view((seat + shift) % players), "belief")
            assert np.array_equal(first["action_mask"], second["action_mask"])
            difference = np.abs(first["observation"] - second["observation"])
            assert difference[:recall_size].max() == 0
            assert difference.max() < 1e-5  # sums are rounded in another order


def test_tables_have_one_layout_and_are_told_apart():
    observations = [make_env(table).observe("player_0")["observation"] for table in TABLE_NAMES]
    layout = observation_layout("recall")
    assert {observation.shape for observation in observations} == {(layout.size,)}
    settings = np.r_[layout["players"], layout["mode"], layout["teams"]]
    assert len({observation[settings].tobytes() for observation in observations}) == 16


@pytest.mark.parametrize("table", SOME_TABLES)
def test_state_is_the_whole_truth(table):
    deal, moves = peeking_game(table, 4, max_turns=15)
    env, model = make_env(table, deal), Model(table, **deal)
    for move in moves:
        assert env.state_space.contains(env.state())
        truth = STATE_LAYOUT.split(env.state())
        for seat in range(model.players):
            assert copies_in(truth["all_hands"][seat]) == Counter(model.whole_hand(seat))
            assert numbers_in(truth["all_offers"][seat]) == [
                *filter(None, [model.offers.get(seat)])
            ]
        middle = [numbers_in(row) for row in truth["all_middle"][: SIZES[table][1]]]
        assert middle == [[card] if card else [] for card in model.middle]
        env.step(move)
        model.step(move)


def test_actions_have_names():
    assert len(set(ACTION_NAMES)) == 35
    named = [ACTION_NAMES[action] for action in (0, 3, 12, 21, 22, 33, 34)]
    assert " ".join(named) == "low_own high_seat+1 middle_0 middle_9 offer_1 offer_12 decline"


def test_split_takes_batches_and_refuses_another_level():
    layout = observation_layout("table")
    assert layout.split(np.zeros((4, layout.size)))["trios"].shape == (4, 6, 12)
    with pytest.raises(ValueError, match=str(layout.size)):
        layout.split(np.zeros(observation_layout("recall").size))
