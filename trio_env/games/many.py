"""`Games`: many games side by side, on any mix of tables. Nothing restarts by itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trio_env._native import compiled, inlined, kernel
from trio_env._native.copying import clear_struct
from trio_env._native.lanes import Scratch
from trio_env._native.structs import Array, Struct, struct, zeroed
from trio_env._util.checks import check_int
from trio_env._util.threads import MAX_THREADS, share, threads_worth
from trio_env.engine.actions import NUM_ACTIONS, as_action
from trio_env.engine.deal import DECK, Deal, shuffle
from trio_env.engine.rules import forfeit, payoff
from trio_env.engine.settings import Settings
from trio_env.engine.state import EVENT, MAX_SEATS, OVER, RULES, rules_of
from trio_env.engine.streams import fold_in
from trio_env.games.history import SharedHistory
from trio_env.games.refusal import explain_refusal
from trio_env.games.rewards import pay
from trio_env.knowledge.event_log import EventLog, has_filled_a_block, read_events, write_block
from trio_env.knowledge.tracking import GAME, VIEW, fill_view, may_play, play, start_game
from trio_env.knowledge.view import View, write_masks
from trio_env.observation.inputs import InputSet
from trio_env.observation.memories import Memories
from trio_env.observation.views import ROW_KEYS, Views, move_key

MAX_GAMES = 1_000_000
AGENTS_INDEX = 100  # folded into a deal's key, whose first 37 draws shuffle the cards

# What is kept beside each game.
NOTES = struct(
    game_id="i8",  # counts the games in this place
    agent_key="u8",  # from which agents draw in this game
    paid_leads=("f8", MAX_SEATS),  # see `pay`
)

VIEWS_AT_ONCE = 1024  # enough for like views to meet in the solver's blocks; more leave the cache
WORK = Scratch(struct(views=(VIEW, VIEWS_AT_ONCE), deck=DECK))  # no agent is handed these views


def as_actions(values: Any, count: int, row: str = "game") -> Array:
    """`values` as `count` int64 actions, or a ValueError that names the first bad one."""
    actions = np.array(values)  # a copy, which no other thread changes once it is checked
    if actions.shape != (count,):
        raise ValueError(f"expected {count} actions, one for each {row}, not shape {actions.shape}")
    # Unsigned, a negative action is a huge one.
    if actions.dtype.kind not in "iu" or not _are_actions(actions.astype(np.uint64)):
        for index, action in enumerate(np.asarray(values, object).tolist()):
            try:
                as_action(action)
            except ValueError as error:
                raise ValueError(f"{row} {index}: {error}") from None
    return np.ascontiguousarray(actions, np.int64)


@kernel(nogil=False)
def _are_actions(values: Array) -> bool:
    fits = True
    for value in values:
        fits &= value < NUM_ACTIONS
    return fits


@compiled
def _start(game: Struct, notes: Struct, rules: Struct, deck: Struct) -> None:
    start_game(game, rules, deck)
    notes.game_id += 1
    for seat in range(MAX_SEATS):
        notes.paid_leads[seat] = 0.0


@compiled
def deal_game(game: Struct, notes: Struct, rules: Struct, deck: Struct, key: Any) -> None:
    shuffle(deck, rules, key)
    _start(game, notes, rules, deck)
    notes.agent_key = fold_in(key, AGENTS_INDEX)


@inlined
def play_and_log(
    game: Struct, action: int, index: int, blocks: Array, last_blocks: Array, first_place: int
) -> None:
    """Play a legal action in game `index`. The other arguments are those of its `EventLog`."""
    events = game.state.public.num_events
    play(game, action)
    if has_filled_a_block(game.state.public, events):
        write_block(blocks[first_place + index], game.state.public, last_blocks[index])
        last_blocks[index] = first_place + index


@kernel
def _deal(
    games: Array,
    notes: Array,
    indices: Array,
    rules: Array,
    tables: Array,
    keys: Array,
    work: Array,
) -> None:
    for row in range(len(indices)):
        index = indices[row]
        deal_game(games[index], notes[index], rules[tables[index]], work[0].deck, keys[row])


@kernel
def _set_up(games: Array, notes: Array, index: int, rules: Array, decks: Array) -> None:
    _start(games[index], notes[index], rules[0], decks[0])


@inlined
def refill_view(view: Struct, game: Struct, seat: int) -> None:
    """`fill_view`, for a record that may hold a view of any other game."""
    if view.public.rules.teams and not game.state.public.rules.teams:
        clear_struct(view)
    fill_view(view, game, seat)


@kernel
def _fill_views(
    games: Array,
    notes: Array,
    last_blocks: Array,
    indices: Array,
    seats: Array,
    seat: int,
    views: Array,
    row_keys: Array,
) -> None:
    """For `seats`; if there are none, for `seat`; if that is negative, for the seats on move."""
    for row, index in enumerate(indices):
        game = games[index]
        viewer = seats[row] if len(seats) else seat if seat >= 0 else game.state.public.player
        refill_view(views[row], game, viewer)
        keys, agent_key = row_keys[row], notes[index].agent_key
        keys.shared_key, keys.game_key = agent_key, fold_in(agent_key, viewer)
        keys.move_key = move_key(keys.game_key, game.state.public.moves_made[viewer])
        keys.slot = index * MAX_SEATS + viewer
        keys.game_id, keys.history_at = notes[index].game_id, last_blocks[index]


@kernel
def first_illegal(games: Array, indices: Array, actions: Array) -> int:
    for row in range(len(indices)):
        if not may_play(games[indices[row]], actions[row]):
            return row
    return -1


@kernel
def _play(
    games: Array, indices: Array, actions: Array, blocks: Array, last_blocks: Array, place: int
) -> None:
    for row in range(len(indices)):
        game = games[indices[row]]
        if actions[row] >= 0 and may_play(game, actions[row]):
            play_and_log(game, actions[row], indices[row], blocks, last_blocks, place)
        elif game.state.public.phase != OVER:
            forfeit(game.state.public)


@kernel
def _write_payoffs(games: Array, indices: Array, payoffs: Array) -> None:
    for row in range(len(indices)):
        public = games[indices[row]].state.public
        for seat in range(public.rules.num_players):
            payoffs[row, seat] = payoff(public, seat)


@kernel
def _pay(
    games: Array, notes: Array, indices: Array, seats: Array, trio_reward: float, rewards: Array
) -> None:
    for row in range(len(indices)):
        public, paid_leads = games[indices[row]].state.public, notes[indices[row]].paid_leads
        rewards[row] = pay(public, seats[row], trio_reward, paid_leads)


_NO_SEATS = np.zeros(0, np.int64)


def with_views(part: slice) -> Iterator[tuple[slice, Array]]:
    """Cut rows into runs, each with as many VIEW records of this thread's working memory."""
    views = WORK.array["views"][0]
    for start in range(part.start, part.stop, VIEWS_AT_ONCE):
        count = min(VIEWS_AT_ONCE, part.stop - start)
        yield slice(start, start + count), views[:count]


class Games:
    """Methods take `indices`, an int64 array of the games concerned, and rows that match it."""

    def __init__(self, count: int, tables: Sequence[Settings], threads: int = 1) -> None:
        count = check_int("the number of games", count, 1, MAX_GAMES)
        self.tables = tuple(tables)
        self.threads = check_int("threads", threads, 1, MAX_THREADS)
        self.rules = np.concatenate([rules_of(table) for table in tables]).view(RULES)
        self.records, self.notes = zeroed(count, GAME), zeroed(count, NOTES)
        self.public["phase"] = OVER
        self.all = np.arange(count)
        self.table_of = np.zeros(count, np.int64)  # an index into `tables`
        self.log = EventLog(count)
        self.memories = Memories(count)
        self._shared: dict[int, SharedHistory] = defaultdict(SharedHistory)

    def __len__(self) -> int:
        return len(self.records)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An unpickled dtype is a new object, which slows every compiled call.
        self.__dict__.update(state)
        self.records, self.notes = self.records.view(GAME), self.notes.view(NOTES)
        self.rules = self.rules.view(RULES)

    @property
    def public(self) -> Array:
        """Each game's PUBLIC record: `games.public["player"]` is who is on move."""
        return self.records["state"]["public"]

    @property
    def over(self) -> Array:
        return np.asarray(self.public["phase"] == OVER)

    @property
    def agent_keys(self) -> Array:
        """The key from which agents draw in each game. `deal` sets it, and it can be written."""
        return self.notes["agent_key"]

    def deal(self, indices: Array, keys: Array, tables: Array | int = 0) -> None:
        """Start new games on the deals of `keys`, each at its index into `self.tables`."""
        self.table_of[indices] = tables
        for index in indices.tolist() if self._shared else ():
            self._shared.pop(index, None)
        _deal(self.records, self.notes, indices, self.rules, self.table_of, keys, WORK.array)

    def set_up(self, index: int, deal: Deal) -> None:
        """Start one game anew on a checked deal, at its present table."""
        self._shared.pop(index, None)
        rules = rules_of(self.tables[self.table_of[index]])
        _set_up(self.records, self.notes, index, rules, deal.deck())

    def start_at(self, view: View, records: Array, keys: Array) -> None:
        """Replace all games by GAME records that fit this view. `keys` stand for their deals."""
        self.records, self.memories = records, Memories(len(self), view)
        self.notes["game_id"], self.agent_keys[:] = 0, fold_in(keys, AGENTS_INDEX)
        self._shared.clear()
        self.log.start_from(view._events)
        for seat in range(view.settings.num_players):  # earlier trios are not paid for
            self.pay(self.all, np.full(len(self), seat), 0.0)

    def views(self, indices: Array, seats: Array | int | None = None) -> Array:
        """VIEW records for `seats`; by default, for the seats on move."""
        return self.batch_of(indices, seats)._records

    def batch_of(
        self,
        indices: Array,
        seats: Array | int | None = None,
        memories: Memories | None = None,
        records: Array | None = None,
    ) -> Views:
        """The `views` of `seats`, as agents get them. They are written to `records`, if given."""
        records = zeroed(len(indices), VIEW) if records is None else records
        row_keys, log = zeroed(len(indices), ROW_KEYS), self.log
        if isinstance(seats, np.ndarray):
            viewers = np.ascontiguousarray(seats, np.int64), 0
        else:
            viewers = _NO_SEATS, -1 if seats is None else seats
        _fill_views(self.records, self.notes, log.last_blocks, indices, *viewers, records, row_keys)
        return Views(records, row_keys, memories or self.memories, log.blocks)

    def observe(
        self,
        inputs: InputSet,
        indices: Array,
        seats: Array | int | None = None,
        out: Array | None = None,
    ) -> tuple[Array, Array]:
        """The observations and the action masks of `seats`; by default, of the seats on move."""
        seen = np.empty((len(indices), inputs.size), np.float32) if out is None else out
        masks = np.empty((len(indices), NUM_ACTIONS), np.int8)

        def write(part: slice) -> None:
            for rows, records in with_views(part):
                viewers = seats[rows] if isinstance(seats, np.ndarray) else seats
                inputs._write(self.batch_of(indices[rows], viewers, None, records), seen[rows])
                write_masks(records, masks[rows])

        share(write, len(indices), threads_worth(len(indices), self.threads, inputs._load))
        return seen, masks

    def view(self, index: int, seat: int | None = None) -> View:
        record, shared = self.views(self.all[index : index + 1], seat), self._shared[index]
        last_block = self.log.last_blocks[index : index + 1]
        news = read_events(self.log.blocks, last_block, record, shared.count)
        return View(record, shared.extended(news[0]))

    def histories(self, indices: Array) -> Array:
        """These games' events, as [game, event] of int32. Past a game's last event are zeros."""
        return read_events(self.log.blocks, self.log.last_blocks[indices], self.views(indices))

    def check(self, indices: Array, actions: Array, hint: str = "") -> None:
        """Raise a ValueError for the first illegal one of these actions."""
        if (row := first_illegal(self.records, indices, actions)) >= 0:
            raise ValueError(
                f"game {indices[row]}: {self.refusal(indices[row], actions[row])}{hint}"
            )

    def refusal(self, index: int, action: int) -> str:
        """Why this action is illegal in that game."""
        view = View(self.views(np.array([index])), np.zeros(0, EVENT))
        return explain_refusal(view, int(action))

    def play(self, indices: Array, actions: Array, place: int | None = None) -> None:
        """Play int64 actions from -1 to 34. An illegal one forfeits; finished games stay put.

        `place` is for a caller that has itself begun this move in the log.
        """
        place = self.log.begin_move(self.records) if place is None else place
        _play(self.records, indices, actions, self.log.blocks, self.log.last_blocks, place)

    def forfeit(self, indices: Array) -> None:
        """The seat on move gives up each of these games."""
        self.play(indices, np.full(len(indices), -1))

    def payoffs(self, indices: Array) -> Array:
        """As [game, 6]. It is 0 for unfinished and truncated games, and for absent seats."""
        payoffs = np.zeros((len(indices), MAX_SEATS))
        _write_payoffs(self.records, indices, payoffs)
        return payoffs

    def pay(self, indices: Array, seats: Array, trio_reward: float) -> Array:
        """These seats' rewards since they were last paid, with the payoff if the game is over."""
        rewards = np.empty(len(indices))
        _pay(self.records, self.notes, indices, seats, trio_reward, rewards)
        return rewards
