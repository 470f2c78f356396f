"""`GameRecord`: all that is needed to play one game again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.games.many import Games
from trio_env.games.seat_log import SeatLog
from trio_env.games.single import Game
from trio_env.knowledge.view import View
from trio_env.observation.inputs import Observation, input_set

MAX_MOVES = 1_000_000
MAX_NAME_LENGTH = 4096  # a name may be a saved policy's path
MAX_REPLY_CHARACTERS = 1_000_000  # of a game's replies together, so that it fits on a line


class Result(NamedTuple):
    """How a recorded game ended.

    Attributes:
        ending: "sevens", "three_trios", "connected", "truncated" or "forfeit". A table of another
            size may also have "enough_trios" or "draw".
        winners: The seats that won.
        payoffs: Each seat's payoff.
        turns: The number of turns that were played.
    """

    ending: str
    winners: tuple[int, ...]
    payoffs: tuple[float, ...]
    turns: int


class SeatEpisode(NamedTuple):
    """One seat's game, with a row for each of its moves.

    Attributes:
        observations: What the seat saw, as float32 of shape `[moves, size]`.
        action_masks: Its legal actions, as int8 of shape `[moves, 35]`.
        actions: The actions that it chose, as int64.
        payoff: Its payoff at the end. It is 0 if the game was truncated or is unfinished.
    """

    observations: Array
    action_masks: Array
    actions: Array
    payoff: float


@dataclass(frozen=True)
class GameRecord:
    """All that is needed to play one game again.

    The moves are played when the record is made, so every record is a legal game.

    Args:
        settings: The table.
        deal: The cards as they were dealt, and the seat that moved first.
        moves: Every action in order, secret swap choices included.
        agents: A name for each seat. By default they are "player_0", "player_1" and so on.
        info: Your own notes, as JSON values.
        forfeit: Whether the seat on move after `moves` gave the game up.
        replies: What a language model replied, by the index of the move in `moves`. The index
            `len(moves)` holds the replies that led to no move. If they have more than 1,000,000
            characters together, the long ones lose their beginning.

    Attributes:
        result: How the game ended, or None if it is unfinished.

    Raises:
        ValueError: If the deal does not fit the table, a move is illegal, `agents` does not
            have a name for each seat, or `replies` are not texts for these moves.
        TypeError: If `settings` is not a `Settings`.
    """

    settings: Settings
    deal: Deal
    moves: Sequence[int]
    agents: Sequence[str] = ()
    info: Mapping[str, Any] = field(default_factory=dict)
    forfeit: bool = False
    replies: Mapping[int, Sequence[str]] = field(default_factory=dict)
    result: Result | None = field(init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.settings, Settings):
            raise TypeError(
                f"settings must be a Settings, like TABLES['simple-3'], not {self.settings!r:.40}"
            )
        if self.deal is None:  # a Game would shuffle one
            raise ValueError("a record needs the game's deal; a sampled game has no deal")
        if len(self.moves) > MAX_MOVES:
            raise ValueError(f"a record holds at most {MAX_MOVES:,} moves, not {len(self.moves):,}")
        game = self.replay()
        view, set_field = game.view(), object.__setattr__
        set_field(self, "deal", game.deal)
        set_field(self, "moves", game.moves)
        set_field(self, "agents", _checked_names(self.agents, self.settings.num_players))
        set_field(self, "info", dict(self.info))
        set_field(self, "replies", _checked_replies(self.replies, len(self.moves)))
        result = view.ending and Result(view.ending, view.winners, game.payoffs, view.turn)
        set_field(self, "result", result)

    @classmethod
    def from_game(
        cls, game: Game, agents: Sequence[str] = (), info: Mapping[str, Any] | None = None
    ) -> "GameRecord":
        """Record a game, whether it is finished or not.

        Args:
            game: The game.
            agents: A name for each seat.
            info: Your own notes, as JSON values.

        Returns:
            The record of its moves so far.

        Raises:
            TypeError: If `game` is not a `Game`.
            ValueError: If the game was sampled from a view, and so has no deal.
        """
        if not isinstance(game, Game):
            raise TypeError(
                f"a record is made from a Game, which knows the deal, not a {type(game).__name__}"
            )
        if game.deal is None:
            raise ValueError("a sampled game has no deal, so it cannot be recorded")
        forfeit = game.view().ending == "forfeit"
        return cls(game.settings, game.deal, game.moves, agents, info or {}, forfeit)

    def replay(self, moves: int | None = None) -> Game:
        """Play the game again.

        Args:
            moves: The number of moves to play. By default, all of them.

        Returns:
            The game after these moves. It can be played on.

        Raises:
            ValueError: If the record has fewer moves.
        """
        total = len(self.moves)
        count = total if moves is None else check_int("moves", moves, 0, total)
        game = Game(self.settings, deal=self.deal)
        for number, action in enumerate(self.moves[:count], 1):
            try:
                game.step(action)
            except ValueError as error:
                raise ValueError(f"move {number}: {error}") from None
        if self.forfeit and count == total:
            if game.over:
                raise ValueError("the game is over after its last move, so nobody can forfeit it")
            game._forfeit()
        return game

    def decisions(self) -> Iterator[tuple[View, int]]:
        """Go through the moves in order.

        Yields:
            The view of the seat on move, and the action that it chose.
        """
        game = self.replay(0)
        for action in self.moves:
            yield game.view(), action
            game.step(action)

    def episodes(self, observation: Observation = "recall") -> list[SeatEpisode]:
        """Turn the game into what the environments would have given each seat.

        Args:
            observation: An observation level, or a policy's inputs such as "scorer-v1".

        Returns:
            For each seat, its observations, action masks, actions and payoff.

        Raises:
            ValueError: If `observation` is unknown.
        """
        games, seats = Games(1, [self.settings]), np.arange(self.settings.num_players)
        log = SeatLog(games, input_set(observation))
        games.set_up(0, self.deal)
        for action in self.moves:
            rows = log.look(games.all, games.public["player"].copy())
            rows.actions[0] = action
            games.play(games.all, rows.actions)
        payoffs = self.result.payoffs if self.result else (0.0,) * len(seats)
        return [
            SeatEpisode(rows.observations[:-1], rows.masks[:-1], rows.actions[:-1], payoff)
            for rows, payoff in zip(log.close(np.zeros_like(seats), seats), payoffs, strict=True)
        ]


def checked_records(records: Iterable[GameRecord] | GameRecord) -> Iterator[GameRecord]:
    for record in [records] if isinstance(records, GameRecord) else records:
        if not isinstance(record, GameRecord):
            raise TypeError(
                f"expected a GameRecord, not a {type(record).__name__}: "
                "make one with GameRecord.from_game(game)"
            )
        yield record


def _checked_names(agents: Sequence[str], num_players: int) -> tuple[str, ...]:
    if not len(agents):
        return tuple(f"player_{seat}" for seat in range(num_players))
    if isinstance(agents, str | Mapping | Set) or len(agents) != num_players:
        raise ValueError(f"agents must hold a name for each of the {num_players} seats")
    if not all(isinstance(name, str) and len(name) <= MAX_NAME_LENGTH for name in agents):
        raise ValueError(f"an agent's name must be text of at most {MAX_NAME_LENGTH:,} characters")
    return tuple(map(_storable, agents))


def _checked_replies(
    replies: Mapping[int, Sequence[str]], moves: int
) -> dict[int, tuple[str, ...]]:
    for texts in replies.values():
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise ValueError("replies must hold a list of texts for each move that has any")
    lengths = [len(text) for texts in replies.values() for text in texts]
    room = MAX_REPLY_CHARACTERS
    if sum(lengths) > room:
        room = max(room // len(lengths), 2)
    return {
        check_int("the move of a reply", move, 0, moves): tuple(
            _storable(text if len(text) <= room else f"…{text[1 - room :]}") for text in texts
        )
        for move, texts in replies.items()
    }


def _storable(text: str) -> str:
    """An undecodable path, or a model's reply, may hold characters that UTF-8 cannot store."""
    return text.encode(errors="replace").decode()
