"""`forgetful`: plays like `memory`, on memories that fade."""

from trio_env._native import compiled, kernel
from trio_env._native.copying import copy_struct
from trio_env._native.structs import Array, Struct, zeroed
from trio_env.agents.memory import MemoryBot
from trio_env.engine.state import BY_NUMBER, COPIES, MAX_SEATS, NOBODY
from trio_env.engine.streams import Key, fold_in, uniform
from trio_env.knowledge.recall import CLOCK_MASK, close_bounds
from trio_env.knowledge.tracking import VIEW
from trio_env.observation.views import Views, check_views

DEFAULT_RATE = 0.1


@compiled
def _is_forgotten(view: Struct, seen_in_turn: int, card_key: Key, rate: float) -> bool:
    """One draw for each sighting, so a forgotten card stays forgotten until it is seen again."""
    age = (int(view.public.turn) - int(seen_in_turn)) & CLOCK_MASK
    return uniform(card_key, seen_in_turn) >= (1.0 - rate) ** age


@compiled
def _fade_hand(view: Struct, seat: int, key: Key, rate: float) -> None:
    bounds, gap_start, gap_is_lost = view.hands[seat], 1, False
    top_number = view.public.rules.top_number
    for number in range(1, top_number + 2):
        if number <= top_number:
            if not bounds.at_least[number]:
                continue
            seen_in_turn = view.recall.hand_seen_in_turn[seat, number]
            if _is_forgotten(view, seen_in_turn, fold_in(key, seat * BY_NUMBER + number), rate):
                bounds.at_least[number], gap_is_lost = 0, True
                continue
        # What a card ruled out around it goes with it, as far as the next cards remembered.
        for other in range(gap_start, number if gap_is_lost else 0):
            bounds.at_most[other] = COPIES if view.public.taken_by[other] == NOBODY else 0
        gap_start, gap_is_lost = number + 1, False
    close_bounds(bounds, view.public.hand_sizes[seat])


@kernel(allocates=True)
def _fade(views: Array, row_keys: Array, rate: float, faded: Array) -> None:
    for index in range(len(views)):
        view = faded[index]
        copy_struct(view, views[index])
        key = row_keys[index].game_key
        for seat in range(view.public.rules.num_players):
            if seat != view.seat:
                _fade_hand(view, seat, key, rate)
        for place in range(view.public.rules.middle_size):
            card_key = fold_in(key, MAX_SEATS * BY_NUMBER + place)
            if _is_forgotten(view, view.recall.middle_seen_in_turn[place], card_key, rate):
                view.recall.middle[place] = 0


class ForgetfulBot(MemoryBot):
    """After every turn, each card that it remembers is forgotten with probability `rate`."""

    def __init__(self, seed: int | None = None, rate: float = DEFAULT_RATE) -> None:
        super().__init__(seed)
        self.rate = rate

    @property
    def rate(self) -> float:
        return self._rate

    @rate.setter
    def rate(self, rate: float) -> None:
        if not isinstance(rate, int | float) or not 0 <= rate <= 1:
            raise ValueError(f"the rate of forgetting must be from 0 to 1, not {rate!r}")
        self._rate = float(rate)

    def act_batch(self, views: Views) -> Array:
        faded = zeroed(len(check_views(views)), VIEW)
        _fade(views._records, views._row_keys, self.rate, faded)
        return super().act_batch(Views(faded, views._row_keys, views._memories))
