"""What a careful onlooker writes down: the number seen at each place, from the history alone."""

from collections import Counter


class Notes:
    def __init__(self, players, hand_size, history=()):
        self.hands = [[None] * hand_size for _ in range(players)]  # from low to high
        self.middle = {}
        self.face_up = []  # (holder, place), where a holder of None is the middle
        self.with_team = [Counter() for _ in range(players // 2)]  # as of its latest swap
        for event in history:
            self.note(event)

    def note(self, event):
        if len(event) == 1:
            for team in event[0]:
                self._forget_places(team)
            return
        _, number, result, holder, end, place = event
        if holder is None:
            self.middle[place] = number
        else:
            place = self.next_place(holder, end)
            self.hands[holder][place] = number
        self.face_up.append((holder, place))
        if result == "trio":
            self._remove_trio(number)
        if result != "match":
            self.face_up = []

    def next_place(self, holder, end):
        left = [p for p in range(len(self.hands[holder])) if (holder, p) not in self.face_up]
        return left[0 if end == "low" else -1] if left else None

    def known_reveals(self, seat, own_hand=None):
        """Each reveal open to `seat` whose card has been seen, with that card."""
        known = {12 + p: n for p, n in self.middle.items() if (None, p) not in self.face_up}
        for steps in range(len(self.hands)):
            holder = (seat + steps) % len(self.hands)
            hand = own_hand if own_hand and not steps else self.hands[holder]
            for high, end in enumerate(("low", "high")):
                place = self.next_place(holder, end)
                if place is not None and hand[place]:
                    known[2 * steps + high] = hand[place]
        return known

    def trios_within_reach(self, seat=None, own_hand=None):
        """The numbers whose three copies are all known to lie in the middle or at an end."""
        copies = Counter(self.middle.values())
        for holder, hand in enumerate(self.hands):
            hand = own_hand if holder == seat else hand
            for number in {*hand[:1], *hand[-1:]} - {None}:
                copies[number] += hand.count(number)
        return [number for number, count in copies.items() if count == 3]

    def _remove_trio(self, number):
        self.middle = {place: card for place, card in self.middle.items() if card != number}
        self.hands = [[card for card in hand if card != number] for hand in self.hands]
        for cards in self.with_team:
            del cards[number]

    def _forget_places(self, team):
        pair = (team, team + len(self.with_team))
        self.with_team[team] |= Counter(card for s in pair for card in self.hands[s] if card)
        for seat in pair:
            self.hands[seat] = [None] * len(self.hands[seat])
