"""`Game`: one game, with no RL framework around it."""

import copy
import threading
from typing import Any

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array, struct, zeroed
from trio_env._util.attributes import fixed
from trio_env._util.checks import check_int
from trio_env.engine.actions import NUM_ACTIONS, as_action
from trio_env.engine.deal import Deal
from trio_env.engine.rules import forfeit
from trio_env.engine.settings import Settings
from trio_env.engine.state import EVENT, MAX_SEATS, OVER, RECENT_EVENTS, rules_of
from trio_env.games.determinization import games_that_fit
from trio_env.games.history import SharedHistory
from trio_env.games.refusal import explain_refusal
from trio_env.games.rewards import pay
from trio_env.games.series import deal_key, series_of
from trio_env.knowledge.belief import Reading, Seed
from trio_env.knowledge.evidence import FIRST_ROW
from trio_env.knowledge.odds import odds_of_one
from trio_env.knowledge.tracking import (
    GAME,
    VIEW,
    fill_view,
    may_play,
    play,
    start_game,
    write_mask,
)
from trio_env.knowledge.view import View, cards_of, check_view
from trio_env.observation.encoders import FROM_ODDS, PLAIN_LEVELS, write_observation
from trio_env.observation.layout import LAYOUTS

ENDED, _ILLEGAL = -1, -2
_FIRST_CAPACITY = 64
_OWN_ATTRIBUTES = {
    *("settings", "deal", "_record", "_player", "_moves", "_moves_before"),
    *("_history", "_room", "_shared_history", "_lock"),
}


@kernel(nogil=False)
def _start(games: Array, rules: Array, decks: Array) -> int:
    start_game(games[0], rules[0], decks[0])
    return games[0].state.public.player


@kernel(nogil=False)
def _step(games: Array, history: Array, action: int) -> int:
    """Return the seat that is then on move, or ENDED, or _ILLEGAL with nothing changed."""
    game, public = games[0], games[0].state.public
    if not may_play(game, action):
        return _ILLEGAL
    events = public.num_events
    play(game, action)
    if public.num_events > events:
        history[events] = public.recent[events % RECENT_EVENTS]
    return ENDED if public.phase == OVER else public.player


@kernel(nogil=False)
def _view(games: Array, seat: int, views: Array) -> int:
    fill_view(views[0], games[0], seat)
    return views[0].public.num_events


@kernel(nogil=False)
def _observe(games: Array, seat: int, buffers: Array) -> None:
    buffer = buffers[0]
    fill_view(buffer.seen, games[0], seat)
    write_observation(buffer.seen, buffer.observation)
    write_mask(buffer.seen, buffer.mask)


@kernel(nogil=False)
def _view_and_mask(games: Array, seat: int, views: Array, mask: Array) -> None:
    fill_view(views[0], games[0], seat)
    write_mask(views[0], mask)


class _Buffer(threading.local):
    """Where a level is written, to be copied: that is quicker than passing a kernel new arrays."""

    def __init__(self, kind: np.dtype[Any]) -> None:
        record = zeroed(1, kind)
        self.arrays = record, record["observation"].view(np.float32), record["mask"][0]
        self.fields = record["seen"], record["observation"]


_BUFFERS = {
    level: _Buffer(struct(seen=VIEW, observation=LAYOUTS[level]._struct, mask=("i1", NUM_ACTIONS)))
    for level in LAYOUTS
}


@kernel(nogil=False)
def _forfeit(games: Array) -> None:
    forfeit(games[0].state.public)


@kernel(nogil=False)
def _pay(games: Array, trio_reward: float, paid_leads: Array, rewards: Array) -> None:
    for seat in range(len(rewards)):
        rewards[seat] = pay(games[0].state.public, seat, trio_reward, paid_leads)


class Game:
    """One game from its deal to its end. It knows every card, so give agents only its views.

    Args:
        settings: The table, as a `Settings` or a name such as `"spicy-4"`. The default is
            `"simple-3"`.
        seed: It gives the deal that the environments play first for this seed. With None, the deal
            is random.
        deal: A deal of your own, in place of `seed`.

    Attributes:
        settings: The table.
        deal: The deal, or None for a game from `Game.sample`.

    Raises:
        ValueError: If there is no such table, or if the seed or the deal is not valid.
        TypeError: If `settings` or `deal` is of another type.
    """

    settings: Settings = fixed()
    deal: Deal | None = fixed()

    def __init__(
        self,
        settings: Settings | str | None = None,
        *,
        seed: int | None = None,
        deal: Deal | None = None,
    ) -> None:
        settings = Settings() if settings is None else settings
        if isinstance(settings, str):
            settings = Settings.from_name(settings)
        if not isinstance(settings, Settings):
            raise TypeError(
                f"settings must be a Settings or a table's name, not {settings!r}. "
                "A seed goes as Game(seed=...), and a deal as Game(deal=...)"
            )
        if deal is None:
            deal = Deal.from_key(settings, deal_key(series_of(seed)[0], 0))
        elif isinstance(deal, Deal):
            deal = Deal.checked(settings, deal.hands, deal.middle, deal.first_player)
        else:
            raise TypeError(f"deal must be a Deal(hands, middle, first_player), not {deal!r:.60}")
        self._begin(settings, deal)

    def _begin(self, settings: Settings, deal: Deal) -> None:
        self._adopt(settings, zeroed(1, GAME))
        self.deal = deal
        self._player = int(_start(self._record, rules_of(settings), deal.deck()))

    def _adopt(self, settings: Settings, record: Array, events: bytes = b"") -> None:
        self.settings = settings
        self._record = record
        room = bytes(_FIRST_CAPACITY * EVENT.itemsize)
        self._history = np.frombuffer(bytearray(events + room), EVENT)
        self._shared_history = SharedHistory()
        self._room = _FIRST_CAPACITY  # moves that surely fit in the history
        self._moves: list[int] = []
        self._moves_before = 0
        self._lock = threading.Lock()

    @classmethod
    def _on_trusted_deal(cls, settings: Settings, deal: Deal) -> "Game":
        game = cls.__new__(cls)
        game._begin(settings, deal)
        return game

    @classmethod
    def sample(cls, view: View, seed: Seed = None, *, reading: Reading = False) -> "Game":
        """Draw a game that the view's seat cannot tell from its own, for search.

        Args:
            view: The position. The cards that it does not show are drawn from the exact belief.
            seed: A seed or a NumPy generator for that draw.
            reading: Whether the draw also weighs what the others chose, as in `belief`.

        Returns:
            A game that can be played on. Its `deal` is None, and its `moves` start empty.

        Raises:
            TypeError: If `view` is not a `View`.
        """
        game = cls.__new__(cls)
        record = games_that_fit(check_view(view), 1, seed, reading)
        game._adopt(view.settings, record, view._events.tobytes())
        game._moves_before = int(view._record["public"]["moves_made"].sum())
        game.deal, game._player = None, ENDED if view.phase == "over" else view.player
        return game

    def __getstate__(self) -> dict[str, Any]:
        # As plain bytes: an unpickled dtype is a new object, which slows every compiled call.
        with self._lock:
            arrays = {name: getattr(self, name).tobytes() for name in ("_record", "_history")}
            remade = dict.fromkeys(("_lock", "_shared_history"))
            return self.__dict__ | arrays | remade | {"_moves": list(self._moves)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock(), _shared_history=SharedHistory())
        self._record = np.frombuffer(bytearray(state["_record"]), GAME)
        self._history = np.frombuffer(bytearray(state["_history"]), EVENT)

    def clone(self) -> "Game":
        """Copy the game.

        Returns:
            A game in the same position, whose moves do not affect this one.
        """
        game = type(self).__new__(type(self))
        game.__setstate__(self.__getstate__())
        return game

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        """As `clone`, which is quick, but with copies of any attributes that a user has added."""
        game = memo[id(self)] = self.clone()
        for name in vars(self).keys() - _OWN_ATTRIBUTES:
            vars(game)[name] = copy.deepcopy(vars(self)[name], memo)
        return game

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self._player == ENDED

    @property
    def player(self) -> int:
        """The seat on move; once the game is over, the one that moved last."""
        return int(self._record["state"]["public"]["player"][0]) if self.over else self._player

    @property
    def moves(self) -> tuple[int, ...]:
        """The actions played, secret swap choices included."""
        return tuple(self._moves)

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """Every hand as it really is, face-up cards included."""
        return tuple(map(cards_of, self._record["state"]["hands"][0, : self.settings.num_players]))

    @property
    def middle(self) -> tuple[int | None, ...]:
        """Every middle place as it really is; None where the card has been taken."""
        cards = self._record["state"]["middle"][0, : self.settings.middle_size].tolist()
        return tuple(card or None for card in cards)

    @property
    def payoffs(self) -> tuple[float, ...]:
        """Each seat's payoff. All are 0 before the end, and in a truncated game."""
        return tuple(self._pay(0.0).tolist())

    @property
    def legal_actions(self) -> list[int]:
        """The actions that the seat on move may play."""
        return self.view().legal_actions

    def view(self, seat: int | None = None) -> View:
        """Get all that one seat may know, in the form that `Agent.act` takes.

        Args:
            seat: The seat, by default the one on move.

        Returns:
            A snapshot that later moves do not change.

        Raises:
            ValueError: If there is no such seat.
        """
        last_seat = self.settings.num_players - 1
        return self._view(self.player if seat is None else check_int("seat", seat, 0, last_seat))

    def _view(self, seat: int) -> View:
        record = zeroed(1, VIEW)
        with self._lock:
            shared, count = self._shared_history, _view(self._record, seat, record)
            news = np.frombuffer(self._history, np.int32, count - shared.count, 4 * shared.count)
            return View(record, shared.extended(news))

    def step(self, action: Any) -> None:
        """Play a move for the seat on move.

        Args:
            action: A whole number from 0 to 34.

        Raises:
            ValueError: If the action is illegal. Nothing changes then.
        """
        action = as_action(action)
        if not self._try_step(action):
            raise ValueError(explain_refusal(self.view(), action))

    def _try_step(self, action: int) -> bool:
        with self._lock:
            if self._room <= 0:
                self._history = np.tile(self._history.view(np.int32), 2).view(EVENT)
                self._room = len(self._history) // 2
            self._room -= 1
            try:
                player = _step(self._record, self._history, action)
                if player == _ILLEGAL:
                    self._room += 1
                    return False
                self._player = player
                self._moves.append(action)
            except BaseException:
                self._catch_up(action)
                raise
        return True

    def _catch_up(self, action: int) -> None:
        """Ctrl-C can land between the kernel's move and our note of it."""
        public = self._record["state"]["public"][0]
        self._player = ENDED if public["phase"] == OVER else int(public["player"])
        if public["moves_made"].sum() > self._moves_before + len(self._moves):
            self._moves.append(action)

    def _forfeit(self) -> None:
        with self._lock:
            _forfeit(self._record)
            self._player = ENDED

    def _pay(self, trio_reward: float, paid_leads: Array | None = None) -> Array:
        """Each seat's reward since `paid_leads`, which it updates; by default, since the deal."""
        rewards = np.empty(self.settings.num_players)
        paid_leads = np.zeros(MAX_SEATS) if paid_leads is None else paid_leads
        _pay(self._record, trio_reward, paid_leads, rewards)
        return rewards

    def _observe(self, seat: int, level: str) -> dict[str, Array]:
        buffer, observation, mask = _BUFFERS[level].arrays
        if level in PLAIN_LEVELS:
            _observe(self._record, seat, buffer)
        else:
            view, out = _BUFFERS[level].fields
            _view_and_mask(self._record, seat, view, mask)
            FROM_ODDS[level](view, FIRST_ROW, odds_of_one(view), out)
        return {"observation": observation.copy(), "action_mask": mask.copy()}
