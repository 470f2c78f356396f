"""`Games`: many games side by side, on any mix of tables. Nothing restarts by itself."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array, zeroed
from trio_env._util.checks import check_int
from trio_env.engine.actions import NUM_ACTIONS, as_action
from trio_env.engine.deal import DECK, Deal, shuffle
from trio_env.engine.rules import count_trios, forfeit, payoff
from trio_env.engine.settings import Settings
from trio_env.engine.state import EVENT, MAX_SEATS, OVER, RECENT_EVENTS, RULES, rules_of
from trio_env.games.history import SharedHistory
from trio_env.games.refusal import explain_refusal
from trio_env.knowledge.tracking import GAME, VIEW, fill_view, may_play, play, start_game
from trio_env.knowledge.view import View
from trio_env.observation.inputs import InputSet
from trio_env.observation.views import ROW_KEYS, Memories, Views

MAX_GAMES = 1_000_000
_FIRST_EVENTS = 64


def as_actions(values: Any, count: int, row: str = "game") -> Array:
    """`values` as `count` int64 actions, or a ValueError that names the first bad one."""
    actions = np.array(values)  # a copy, which no other thread changes once it is checked
    if actions.shape != (count,):
        raise ValueError(f"expected {count} actions, one for each {row}, not shape {actions.shape}")
    # Unsigned, a negative action is a huge one.
    if actions.dtype.kind not in "iu" or actions.astype(np.uint64).max() >= NUM_ACTIONS:
        for index, action in enumerate(np.asarray(values, object).tolist()):
            try:
                as_action(action)
            except ValueError as error:
                raise ValueError(f"{row} {index}: {error}") from None
    return np.ascontiguousarray(actions, np.int64)


@kernel
def _deal(
    games: Array, indices: Array, rules: Array, tables: Array, keys: Array, decks: Array
) -> None:
    for row in range(len(indices)):
        shuffle(decks[0], rules[tables[row]], keys[row])
        start_game(games[indices[row]], rules[tables[row]], decks[0])


@kernel
def _set_up(games: Array, index: int, rules: Array, decks: Array) -> None:
    start_game(games[index], rules[0], decks[0])


@kernel
def _fill_views(games: Array, indices: Array, seats: Array, views: Array) -> None:
    for row in range(len(indices)):
        fill_view(views[row], games[indices[row]], seats[row])


@kernel
def first_illegal(games: Array, indices: Array, actions: Array) -> int:
    for row in range(len(indices)):
        if not may_play(games[indices[row]], actions[row]):
            return row
    return -1


@kernel
def _play(games: Array, indices: Array, actions: Array, histories: Array) -> None:
    for row in range(len(indices)):
        game = games[indices[row]]
        public = game.state.public
        events = public.num_events
        if may_play(game, actions[row]):
            play(game, actions[row])
        elif public.phase != OVER:
            forfeit(public)
        if len(histories) and public.num_events > events:
            histories[indices[row], events] = public.recent[events % RECENT_EVENTS]


@kernel
def _write_payoffs(games: Array, indices: Array, payoffs: Array) -> None:
    for row in range(len(indices)):
        public = games[indices[row]].state.public
        for seat in range(public.rules.num_players):
            payoffs[row, seat] = payoff(public, seat)


@kernel
def write_trio_leads(games: Array, indices: Array, leads: Array) -> None:
    for row in range(len(indices)):
        public = games[indices[row]].state.public
        sides, taken = public.rules.num_sides, 0
        for side in range(sides):
            taken |= public.trios[side]
        for seat in range(public.rules.num_players if taken else 0):
            own = count_trios(public.trios[seat % sides])
            leads[row, seat] = own - (count_trios(taken) - own) / (sides - 1)


class Games:
    """Methods take `indices`, an int64 array of the games concerned, and rows that match it."""

    def __init__(self, count: int, tables: Sequence[Settings], keep_history: bool = False) -> None:
        """`keep_history` is needed for `view`, which agents written in Python read."""
        count = check_int("the number of games", count, 1, MAX_GAMES)
        self.tables = tuple(tables)
        self._rules = b"".join(bytes(rules_of(table)) for table in tables)
        self.records = np.zeros(count, GAME)
        self.public["phase"] = OVER
        self.all = np.arange(count)
        self.table_of = np.zeros(count, np.int64)  # an index into `tables`
        self._histories = np.zeros((0, _FIRST_EVENTS), np.int32)
        self._shared: dict[int, SharedHistory] = defaultdict(SharedHistory)
        self.memories = Memories(count * MAX_SEATS)
        if keep_history:
            self.keep_history()

    def keep_history(self) -> None:
        """From now on. The games under way lack what came before."""
        if not len(self._histories):
            room = _FIRST_EVENTS + self.public["num_events"].max()
            self._histories = np.zeros((len(self), room), np.int32)

    def __len__(self) -> int:
        return len(self.records)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled dtype is a new object, which slows every compiled call.
        self.__dict__.update(state, records=state["records"].view(GAME))

    @property
    def public(self) -> Array:
        """Each game's PUBLIC record: `games.public["player"]` is who is on move."""
        return self.records["state"]["public"]

    @property
    def over(self) -> Array:
        return np.asarray(self.public["phase"] == OVER)

    def deal(self, indices: Array, keys: Array, tables: Array | int = 0) -> None:
        """Start new games on the deals of `keys`, each at its index into `self.tables`."""
        self.table_of[indices] = tables
        for index in indices.tolist() if self._shared else ():
            self._shared.pop(index, None)
        rules = np.frombuffer(bytearray(self._rules), RULES)
        _deal(self.records, indices, rules, self.table_of[indices], keys, zeroed(1, DECK))

    def set_up(self, index: int, deal: Deal) -> None:
        """Start one game anew on a checked deal, at its present table."""
        self._shared.pop(index, None)
        _set_up(self.records, index, rules_of(self.tables[self.table_of[index]]), deal.deck())

    def views(self, indices: Array, seats: Array | int | None = None) -> Array:
        """VIEW records for `seats`; by default, for the seats on move."""
        viewers = np.empty(len(indices), np.int64)
        viewers[:] = self.public["player"][indices] if seats is None else seats
        views = zeroed(len(indices), VIEW)
        _fill_views(self.records, indices, viewers, views)
        return views

    def to_encode(self, indices: Array, records: Array) -> Views:
        """These games' VIEW records as `Views` that lack the keys with which agents draw."""
        row_keys = zeroed(len(indices), ROW_KEYS)
        row_keys["slot"] = indices * MAX_SEATS
        return Views(records, row_keys, self.memories)

    def observe(
        self, inputs: InputSet, indices: Array, seats: Array | int | None = None
    ) -> tuple[Array, Array]:
        """The observations and the action masks of `seats`; by default, of the seats on move."""
        views = self.to_encode(indices, self.views(indices, seats))
        return inputs.encode(views), views.action_mask

    def view(self, index: int, seat: int | None = None) -> View:
        packed = self._histories[index, : self.public["num_events"][index]]
        return View(self.views(np.array([index]), seat), self._shared[index].catch_up(packed))

    def bare_view(self, index: int) -> View:
        """The mover's view without its history."""
        return View(self.views(np.array([index])), np.zeros(0, EVENT))

    def histories(self, indices: Array) -> Array:
        """These games' events, as [game, event]. Past a game's last event are zeros."""
        counts = self.public["num_events"][indices]
        return self._histories[indices, : counts.max()] * (
            np.arange(counts.max()) < counts[:, None]
        )

    def check(self, indices: Array, actions: Array, hint: str = "") -> None:
        """Raise a ValueError for the first illegal one of these actions."""
        row = first_illegal(self.records, indices, actions)
        if row >= 0:
            cause = explain_refusal(self.bare_view(indices[row]), int(actions[row]))
            raise ValueError(f"game {indices[row]}: {cause}{hint}")

    def play(self, indices: Array, actions: Array) -> None:
        """Play int64 actions from 0 to 34. An illegal one forfeits; finished games stay put."""
        if len(self._histories) and self.public["num_events"].max() >= self._histories.shape[1]:
            self._histories = np.tile(self._histories, 2)
        histories = np.ndarray(self._histories.shape, EVENT, self._histories)
        _play(self.records, indices, actions, histories)

    def payoffs(self, indices: Array) -> Array:
        """As [game, 6]. It is 0 for unfinished and truncated games, and for absent seats."""
        payoffs = np.zeros((len(indices), MAX_SEATS))
        _write_payoffs(self.records, indices, payoffs)
        return payoffs

    def trio_leads(self, indices: Array) -> Array:
        """As [game, 6]: a side's trios less the other sides' mean. `trio_reward` pays its rise."""
        leads = np.zeros((len(indices), MAX_SEATS))
        write_trio_leads(self.records, indices, leads)
        return leads
