"""Each sentence of the rules, on a chosen deal."""

from collections import Counter

import pytest

from tests.support.model import SIZES
from tests.support.playing import (
    TABLE_NAMES,
    action_of,
    chosen_deal,
    make_game,
    pass_to,
    play,
)
from trio_env import TABLES, Game


def game_on(table, *hands, max_turns=10_000, **rest):
    return make_game(table, chosen_deal(table, *hands, **rest), max_turns)


def take_in_turn(table, *numbers, **rest):
    """Seat 0 takes these trios, one a turn, from the middle."""
    game = game_on(table, middle=[number for number in numbers for _ in range(3)], **rest)
    for place in range(0, 3 * len(numbers), 3):
        assert not game.over
        play(pass_to(game, 0), *(f"middle {place + copy}" for copy in range(3)))
    return game


def is_legal(game, move):
    return action_of(game, move) in game.legal_actions


def choosers(game):
    """Decline a whole round of swaps, and return who was asked."""
    asked = []
    while game.view().phase == "swap":
        asked.append(game.player)
        play(game, "decline")
    return asked


class TestDealing:
    @pytest.mark.parametrize("table", TABLE_NAMES)
    def test_each_table_deals_three_of_each_number(self, table):
        hand_size, middle_size, top = SIZES[table]
        game = Game(TABLES[table], seed=0)
        assert {len(hand) for hand in game.hands} == {hand_size}
        assert len(game.middle) == middle_size
        assert Counter(sum(game.hands, game.middle)) == dict.fromkeys(range(1, top + 1), 3)

    def test_hands_are_sorted_and_the_middle_is_not(self):
        game = game_on("simple-3", [12, 1, 9, 3, 3, 7, 2, 11, 5], middle=[8, 2, 6])
        assert game.hands[0] == (1, 2, 3, 3, 5, 7, 9, 11, 12)
        assert game.middle[:3] == (8, 2, 6)

    def test_the_first_player_is_drawn_from_the_seed(self):
        first = [Game(seed=seed).player for seed in range(30)]
        assert set(first) == {0, 1, 2}
        assert first == [Game(seed=seed).player for seed in range(30)]


class TestATurn:
    @pytest.fixture
    def game(self):
        return game_on(
            "simple-3",
            [1, 1, 2, 5, 5, 5, 9, 10, 12],
            [1, 3, 3, 4, 6, 8, 9, 11, 11],
            [2, 4, 4, 6, 7, 8, 9, 10, 10],
            middle=[12, 11, 12, 2, 3, 7, 7, 6, 8],
        )

    @pytest.mark.parametrize(
        ("move", "number"),
        [("low 0", 1), ("high 0", 12), ("low 2", 2), ("high 1", 11), ("middle 4", 3)],
    )
    def test_a_reveal_is_seen_by_all(self, game, move, number):
        play(game, move)
        for seat in range(3):
            assert [card.number for card in game.view(seat).face_up] == [number]

    def test_actions_count_seats_from_the_mover(self, game):
        pass_to(game, 2).step(2)
        assert game.view().face_up[0] == (2, 1, "match", 0, "low", None)

    def test_one_request_shows_one_card_beside_its_twin(self, game):
        assert len(play(game, "low 0").view().face_up) == 1

    def test_the_same_end_gives_the_next_card(self, game):
        play(game, "low 0", "low 0", "low 0")
        assert [card.number for card in game.view().history] == [1, 1, 2]

    def test_a_face_up_middle_card_cannot_be_revealed_again(self, game):
        assert not is_legal(play(game, "middle 0"), "middle 0")

    @pytest.mark.parametrize("moves", [["low 0", "middle 3"], ["high 0", "middle 2", "high 1"]])
    def test_a_different_number_ends_the_turn_and_the_cards_go_back(self, game, moves):
        before = (game.hands, game.middle, game.legal_actions)
        play(game, *moves)
        assert (game.hands, game.middle, game.legal_actions) == before
        assert (game.player, game.view().turn, game.view().face_up) == (1, 1, ())

    def test_three_alike_are_taken_and_end_the_turn(self, game):
        play(game, "low 0", "low 1", "low 0")
        assert game.view().trios == ((1,), (), ())
        assert game.view().hand_sizes == (7, 8, 9)
        assert (game.player, game.view().turn) == (1, 1)

    def test_middle_places_never_shift(self, game):
        play(game, "middle 0", "high 0", "middle 2")
        assert game.middle == (None, 11, None, 2, 3, 7, 7, 6, 8)
        assert not is_legal(game, "middle 0")
        assert play(game, "middle 8").view().face_up[0].number == 8

    def test_nobody_may_pass_or_stop_early(self, game):
        for move in ("low 0", "low 0", "low 0"):
            assert game.player == 0
            assert max(game.legal_actions) < 22
            play(game, move)

    def test_a_trio_buried_in_a_hand_cannot_be_taken(self, game):
        for action in game.legal_actions:
            tried = game.clone()
            tried.step(action)
            assert tried.view().face_up[0].number != 5
        assert pass_to(pass_to(game, 1), 0).view().trios == ((), (), ())

    def test_a_trio_in_hand_counts_once_revealed_card_by_card(self):
        game = game_on("simple-3", [1, 1, 1])
        assert play(game, "low 0", "low 0").view().trios[0] == ()
        assert play(game, "low 0").view().trios[0] == (1,)

    def test_play_goes_to_the_next_seat_up(self):
        game, order = game_on("simple-4", first_player=2), []
        for _ in range(5):
            order.append(game.player)
            play(game, "low 0", "high 0")
        assert order == [2, 3, 0, 1, 2]


class TestShortHands:
    def test_both_ends_of_a_one_card_hand_show_that_card_once(self):
        game = play(game_on("simple-6", [1, 1, 1, 2, 9], [2, 2]), "low 0", "low 0", "low 0")
        play(game, "low 0", "low 1", "low 1")
        for move in ("low 0", "high 0"):
            tried = play(game.clone(), move)
            assert tried.view().face_up[0].number == 9
            assert not is_legal(tried, "low 0")
            assert not is_legal(tried, "high 0")

    def test_an_empty_hand_plays_on(self):
        game = game_on("simple-6", [1, 1, 1, 2, 2], [2], middle=[9, 9, 9])
        play(game, "low 0", "low 0", "low 0", "low 0", "low 0", "low 1")
        assert game.hands[0] == ()
        assert not is_legal(game, "low 0")
        play(pass_to(game, 0), "middle 0", "middle 1", "middle 2")
        assert game.view().trios[0] == (1, 9)


class TestWinning:
    @pytest.mark.parametrize(
        ("table", "numbers", "ending"),
        [
            ("spicy-3", (3, 10), "connected"),
            ("spicy-3", (3, 4), "connected"),
            ("simple-3", (3, 10), None),
            ("simple-3", (3, 4), None),
            ("simple-3", (1, 2, 3), "three_trios"),
            ("spicy-3", (1, 2, 3), None),
            ("spicy-3", (1, 2, 6), "connected"),
            ("nana-2", (1, 2, 3), "three_trios"),
            ("nana-3", (2, 9), "connected"),
            ("nana-3", (2, 3), None),
            ("simple-3", (7,), "sevens"),
            ("spicy-6", (7,), "sevens"),
            ("nana-2", (1, 7), "sevens"),
        ],
    )
    def test_what_wins(self, table, numbers, ending):
        view = take_in_turn(table, *numbers).view()
        assert (view.ending, view.winners) == (ending, (0,) if ending else ())

    def test_connected_means_a_sum_or_difference_of_7(self):
        numbers = [number for number in range(1, 13) if number != 7]
        pairs = [(a, b) for a in numbers for b in numbers if a != b]
        winning = {pair for pair in pairs if take_in_turn("spicy-3", *pair).over}
        connected = {(1, 6), (2, 5), (3, 4), (1, 8), (2, 9), (3, 10), (4, 11), (5, 12)}
        assert winning == connected | {(b, a) for a, b in connected}

    def test_different_players_trios_do_not_connect(self):
        game = game_on("spicy-3", middle=[3, 3, 3, 4, 4, 4])
        assert not play(game, *(f"middle {place}" for place in range(6))).over

    @pytest.mark.parametrize(
        ("table", "payoffs"),
        [
            ("nana-2", (1, -1)),
            ("simple-3", (1, -0.5, -0.5)),
            ("spicy-5", (1, -0.25, -0.25, -0.25, -0.25)),
            ("simple-4-teams", (1, -1, 1, -1)),
            ("spicy-6-teams", (1, -0.5, -0.5, 1, -0.5, -0.5)),
        ],
    )
    def test_payoffs_come_at_the_end_and_sum_to_zero(self, table, payoffs):
        game = game_on(table, _sevens(table))
        play(pass_to(game, 0), "low 0", "low 0")
        assert not any(game.payoffs)
        assert play(game, "low 0").payoffs == payoffs

    def test_a_repeated_failed_turn_ends_only_at_max_turns(self):
        game = play(game_on("simple-3", max_turns=50), *["low 0", "high 0"] * 49, "low 0")
        assert not game.over
        assert play(game, "high 0").view().ending == "truncated"
        assert game.payoffs == (0, 0, 0)

    def test_a_win_on_the_last_turn_is_a_win(self):
        assert take_in_turn("simple-3", 7, max_turns=1).view().ending == "sevens"
        assert take_in_turn("simple-3", 6, max_turns=1).view().ending == "truncated"


def _sevens(table):
    """A hand with the three 7s at its low end."""
    return [7, 7, 7, 8, 8, 9, 9, 10, 10, 10][: SIZES[table][0]]


class TestTeams:
    HANDS = (
        [1, 1, 1, 5, 8, 11],
        [2, 2, 2, 12, 12, 12],
        [5, 6, 7, 8, 9, 10],
        [3, 3, 3, 6, 6, 11],
        [4, 7, 8, 9, 10, 11],
        [4, 4, 5, 7, 9, 10],
    )

    def game(self, mode="simple", **rest):
        return game_on(f"{mode}-6-teams", *self.HANDS, **rest)

    def take(self, game, seat, end):
        return play(pass_to(game, seat), end, end, end)

    def test_everyone_chooses_before_the_first_turn_from_the_first_player_on(self):
        game = self.game(first_player=4)
        assert choosers(game) == [4, 5, 0, 1, 2, 3]
        assert (game.player, game.view().turn) == (4, 0)

    def test_a_seat_offers_a_card_of_its_own_or_declines(self):
        assert self.game().legal_actions == [21 + 1, 21 + 5, 21 + 8, 21 + 11, 34]

    def test_swaps_happen_at_once_after_the_last_choice(self):
        game = self.game()
        before = game.hands
        play(game, "offer 11", "decline", "offer 7", "offer 3", "decline")
        assert game.hands == before
        play(game, "offer 4")
        assert (game.hands[0], game.hands[3]) == ((1, 1, 1, 3, 5, 8), (3, 3, 6, 6, 11, 11))
        assert (game.hands[2], game.hands[5]) == ((4, 5, 6, 8, 9, 10), (4, 5, 7, 7, 9, 10))

    def test_a_swap_needs_both_offers(self):
        game = self.game()
        before = game.hands
        play(game, "offer 11", "decline", "decline", "decline", "offer 4", "decline")
        assert game.hands == before
        assert game.view().history == (((),),)

    def test_no_choice_is_visible_to_anyone_else(self):
        games = [play(self.game(), move) for move in ("offer 1", "offer 11", "decline")]
        for seat in range(1, 6):
            assert len({game.view(seat) for game in games}) == 1
        assert [game.view(0).offer for game in games] == [1, 11, None]

    def test_an_offer_that_the_partner_does_not_meet_stays_secret(self):
        games = [play(self.game(), move, *["decline"] * 5) for move in ("offer 1", "decline")]
        assert all(games[0].view(seat) == games[1].view(seat) for seat in range(1, 6))

    def test_all_see_which_teams_swapped_and_only_partners_the_numbers(self):
        games = [
            play(self.game(), offer, "decline", "decline", "offer 6", "decline", "decline")
            for offer in ("offer 1", "offer 11")
        ]
        assert all(games[0].view(seat).history[-1].teams == (0,) for seat in range(6))
        assert all(games[0].view(seat) == games[1].view(seat) for seat in (1, 2, 4, 5))
        assert (games[0].view(0).swaps, games[0].view(3).swaps) == (((0, 1, 6),), ((0, 6, 1),))

    def test_swapping_equal_numbers_is_still_a_swap(self):
        game = play(self.game(), "offer 11", "decline", "decline", "offer 11", "decline", "decline")
        assert game.view(1).history[-1].teams == (0,)
        assert game.hands == self.game().hands

    def test_only_the_other_teams_swap_after_a_trio(self):
        assert choosers(self.take(self.game(), 0, "low 0")) == [1, 2, 4, 5]
        assert choosers(self.take(self.game(), 4, "low 0")) == [5, 0, 2, 3]

    def test_nobody_swaps_after_a_miss(self):
        assert choosers(play(pass_to(self.game(), 0), "low 0", "high 0")) == []

    def test_a_pair_with_an_empty_hand_is_skipped(self):
        game = self.take(self.take(self.game(), 0, "low 1"), 2, "low 1")
        assert game.hands[1] == ()
        assert choosers(game) == [3, 0]

    def test_play_goes_straight_on_when_no_pair_can_swap(self):
        game = game_on("spicy-4-teams", [], [1, 1, 1, 2, 2, 2, 3, 3, 3])
        for seat in (0, 2, 0):
            self.take(game, seat, "low 1")
        assert (game.hands[1], game.view().phase, game.player) == ((), "reveal", 1)

    def test_partners_trios_pool_in_simple(self):
        game = self.take(self.take(self.game(), 0, "low 0"), 3, "low 3")
        assert not game.over
        assert self.take(game, 0, "low 1").view().winners == (0, 3)

    def test_partners_trios_pool_in_spicy(self):
        game = game_on("spicy-4-teams", [], [3, 3, 3, 5, 6, 8, 10, 10, 10])
        game = self.take(self.take(game, 1, "low 1"), 3, "high 1")
        assert (game.view().ending, game.view().winners) == ("connected", (1, 3))

    def test_swap_choices_are_not_turns(self):
        game = pass_to(self.game(max_turns=1), 0)
        assert (game.over, game.view().turn) == (False, 0)

    def test_no_swaps_follow_the_last_turn(self):
        assert self.take(self.game(max_turns=1), 0, "low 0").view().phase == "over"

    def test_a_swap_unsettles_places_but_not_what_the_pair_holds(self):
        game = play(pass_to(self.game(), 0), "low 2", "high 2")
        assert game.view(0).known_hands[2] == (5, None, None, None, None, 10)
        self.take(game, 3, "low 3")
        play(game, "decline", "offer 4", "decline", "offer 7")
        assert game.view(0).history[-1].teams == (2,)
        assert game.view(0).known_hands[2] == (None,) * 6
        for seed in range(20):
            hands = Game.sample(game.view(0), seed).hands
            assert {5, 10} <= {*hands[2], *hands[5]}
