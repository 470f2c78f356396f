"""A plain, slow model of the rules. It shares no code with the engine."""

import re
from fractions import Fraction

# Table -> (cards in a hand, cards in the middle, highest number)
SIZES = {
    **{
        f"{mode}-{table}": sizes
        for mode in ("simple", "spicy")
        for table, sizes in {
            "3": (9, 9, 12),
            "4": (7, 8, 12),
            "5": (6, 6, 12),
            "6": (5, 6, 12),
            "4-teams": (9, 0, 12),
            "6-teams": (6, 0, 12),
        }.items()
    },
    "nana-2": (10, 10, 10),
    "nana-3": (8, 9, 11),
    "nana-4": (7, 8, 12),
    "nana-5": (6, 6, 12),
}
DECLINE = 34


def sizes_of(table):
    """As in SIZES, also for a name such as "simple-3-top6-hand4-win2"."""
    if table in SIZES:
        return SIZES[table]
    players, top, hand = map(int, re.findall(r"\d+", table)[:3])
    return hand, 3 * top - players * hand, top


def way_of_winning(table, numbers):
    mode, needed = table.split("-")[0], int(table.partition("-win")[2] or 3)
    if 7 in numbers:
        return "sevens"
    if mode != "simple" and any(a + b == 7 or a - b == 7 for a in numbers for b in numbers):
        return "connected"
    if mode != "spicy" and len(numbers) >= needed:
        return "three_trios" if needed == 3 else "enough_trios"
    return None


class Model:
    def __init__(self, table, hands, middle, first_player, max_turns=10_000):
        self.table, self.mode, self.teams = table, table.split("-")[0], "-teams" in table
        self.players = len(hands)
        self.sides = self.players // 2 if self.teams else self.players
        self.max_turns = max_turns
        self.hands = [sorted(hand) for hand in hands]  # without the cards that lie face up
        self.middle = list(middle)  # None where taken
        self.face_up = []  # (number, holder, place)
        self.trios = [[] for _ in hands]
        self.turn, self.turn_player = 0, first_player
        self.ending, self.winning_side = None, None
        self.history = []
        self.swaps = [[] for _ in hands]  # (index in history, gave, received)
        self.last_acted = [0] * self.players  # the length of the history at that moment
        self.choosers, self.offers = [], {}
        if self.teams:
            self._ask_for_swaps(barred_side=None)

    @property
    def player(self):
        return self.choosers[0] if self.choosers else self.turn_player

    @property
    def phase(self):
        return "over" if self.ending else "swap" if self.choosers else "reveal"

    @property
    def target(self):
        return self.face_up[0][0] if self.face_up else None

    def partner(self, seat):
        return (seat + self.sides) % self.players

    def whole_hand(self, seat):
        shown = [number for number, holder, _ in self.face_up if holder == seat]
        return tuple(sorted(self.hands[seat] + shown))

    def trios_of_side(self, seat):
        return sorted({*self.trios[seat], *self.trios[self.partner(seat)]})

    def payoffs(self):
        if self.winning_side is None:
            return [0.0] * self.players
        loss = float(Fraction(-1, self.sides - 1))
        return [1.0 if s % self.sides == self.winning_side else loss for s in range(self.players)]

    def reveals(self):
        """Each legal reveal, with the number that it would show."""
        shows = {}
        for steps in range(self.players):
            if hand := self.hands[(self.player + steps) % self.players]:
                shows[2 * steps], shows[2 * steps + 1] = hand[0], hand[-1]
        turned = [place for _, _, place in self.face_up]
        for place, card in enumerate(self.middle):
            if card and place not in turned:
                shows[12 + place] = card
        return shows

    def legal_actions(self):
        if self.ending:
            return []
        if self.choosers:
            return [*sorted({21 + card for card in self.hands[self.player]}), DECLINE]
        return sorted(self.reveals())

    def known_to(self, seat):
        """Everything that the rules let one seat know."""
        own = (self.whole_hand(seat), self.offers.get(seat), tuple(self.swaps[seat]))
        return (*own, tuple(self.history), self.phase, self.player)

    def step(self, action):
        assert action in self.legal_actions()
        self.last_acted[self.player] = len(self.history)
        if self.choosers:
            self._choose(None if action == DECLINE else action - 21)
        else:
            self._reveal(action)

    def _reveal(self, action):
        holder = end = place = None
        if action >= 12:
            place = action - 12
            number = self.middle[place]
        else:
            holder, end = (self.player + action // 2) % self.players, ("low", "high")[action % 2]
            number = self.hands[holder].pop(0 if end == "low" else -1)
        self.face_up.append((number, holder, place))
        result = "miss" if number != self.target else "trio" if len(self.face_up) == 3 else "match"
        self.history.append((self.player, number, result, holder, end, place))
        if result != "match":
            self._end_turn(result == "trio")

    def _end_turn(self, took_trio):
        mover = self.turn_player
        for number, holder, place in self.face_up:
            if took_trio and holder is None:
                self.middle[place] = None
            elif not took_trio and holder is not None:
                self.hands[holder] = sorted([*self.hands[holder], number])
        if took_trio:
            self.trios[mover].append(self.target)
            self.ending = way_of_winning(self.table, self.trios_of_side(mover))
        self.face_up = []
        self.turn += 1
        if self.ending:
            self.winning_side = mover % self.sides
        elif not any(self.hands) and not any(self.middle):
            self.ending = "draw"
        elif self.turn == self.max_turns:
            self.ending = "truncated"
        else:
            self.turn_player = (mover + 1) % self.players
            if took_trio and self.teams:
                self._ask_for_swaps(barred_side=mover % self.sides)

    def _ask_for_swaps(self, barred_side):
        seats = [(self.turn_player + steps) % self.players for steps in range(self.players)]
        self.choosers = [
            seat
            for seat in seats
            if seat % self.sides != barred_side
            and self.hands[seat]
            and self.hands[self.partner(seat)]
        ]

    def _choose(self, card):
        self.offers[self.choosers.pop(0)] = card
        if self.choosers:
            return
        swapped = set()
        for seat, gave in self.offers.items():
            received = self.offers[self.partner(seat)]
            if gave and received:
                self.hands[seat].remove(gave)
                self.hands[seat] = sorted([*self.hands[seat], received])
                self.swaps[seat].append((len(self.history), gave, received))
                swapped.add(seat % self.sides)
        self.history.append((tuple(sorted(swapped)),))
        self.offers = {}
