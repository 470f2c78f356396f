"""Tables: the 16 standard ones, those of other sizes, and their names."""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from trio_env._util.checks import check_choice, check_int

ENV_VERSION = "trio_v0"
MAX_TURNS_LIMIT = 100_000_000
MAX_SEATS = 6
MAX_PLACES = 10  # in a hand, and in the middle
TOP_NUMBER = 12
COPIES = 3


class Mode(NamedTuple):
    """What wins, besides the trio of 7s."""

    three_trios_win: bool  # or as many as the table's `trios_to_win`
    connected_trios_win: bool


MODES = {
    "simple": Mode(three_trios_win=True, connected_trios_win=False),
    "spicy": Mode(three_trios_win=False, connected_trios_win=True),
    "nana": Mode(three_trios_win=True, connected_trios_win=True),
}

_STANDARD_PLAYERS = {  # by mode and teams, in the order of TABLES
    ("simple", False): (3, 4, 5, 6),
    ("spicy", False): (3, 4, 5, 6),
    ("simple", True): (4, 6),
    ("spicy", True): (4, 6),
    ("nana", False): (2, 3, 4, 5),
}
_NAME = re.compile(
    r"([a-z]+)-(\d)(-teams)?(?:-top(\d{1,3}))?(?:-hand(\d{1,3}))?(?:-win(\d{1,3}))?", re.ASCII
)
_Sizes = tuple[int, int, int]  # top_number, hand_size, trios_to_win


@dataclass(frozen=True, init=False, repr=False)
class Settings:
    """A table, and the number of turns after which its games are cut off.

    Without sizes, it is one of the 16 standard tables. With any of the three sizes, it can have 2
    to 6 players in every mode. The cards that are not dealt to hands lie in the middle.

    Args:
        num_players: The number of seats. The standard tables have 3 to 6, or 2 to 5 in "nana".
            Teams need 4 or 6.
        mode: What wins. In "simple" three trios win, in "spicy" two connected trios win, and in
            "nana" either does. The trio of 7s wins in every mode.
        teams: Whether the seats that face each other play together. No standard table of "nana"
            has teams.
        max_turns: After this many turns, a game ends without a winner. At most 100,000,000.
        top_number: The deck has three cards of each number from 1 to this one. At most 12. The
            default is 12, but 10 with two players, and 11 in "nana" with three.
        hand_size: The cards that each seat is dealt, at most 10. By default the hands and the
            middle get equal shares, and teams have as small a middle as they can.
        trios_to_win: How many trios of any numbers win, in place of three. In "spicy" it is
            always 2, and they must be connected.

    Raises:
        ValueError: If the table cannot be dealt, or a value is out of range.
    """

    num_players: int = 3
    mode: str = "simple"
    teams: bool = False
    max_turns: int = 10_000
    # None on a standard table, so that `dataclasses.replace` leads from one of those to another.
    _sizes: _Sizes | None = None

    def __init__(
        self,
        num_players: int = 3,
        mode: str = "simple",
        teams: bool = False,
        max_turns: int = 10_000,
        *,
        top_number: int | None = None,
        hand_size: int | None = None,
        trios_to_win: int | None = None,
        _sizes: _Sizes | None = None,
    ) -> None:
        check_choice("mode", mode, MODES)
        check_choice("teams", teams, (False, True))
        given = zip((top_number, hand_size, trios_to_win), _sizes or [None] * 3, strict=True)
        sizes = [old if new is None else new for new, old in given]
        if all(size is None for size in sizes):
            _check_standard(num_players, mode, teams)
        vars(self).update(
            num_players=check_int("num_players", num_players, 2, MAX_SEATS),
            mode=mode,
            teams=bool(teams),
            max_turns=check_int("max_turns", max_turns, 1, MAX_TURNS_LIMIT),
        )
        if teams:
            check_choice("num_players with teams", num_players, (4, 6))
        seats = self.num_players, mode, self.teams
        if (chosen := _checked_sizes(*seats, *sizes)) != _STANDARD_SIZES.get(seats):
            vars(self)["_sizes"] = chosen

    def __repr__(self) -> str:
        names = ["num_players", "mode", "teams", "max_turns"]
        names += [] if self.is_standard else ["top_number", "hand_size", "trios_to_win"]
        return f"Settings({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @classmethod
    def from_name(cls, name: str, max_turns: int = 10_000) -> "Settings":
        """Make the settings of a named table.

        Args:
            name: A key of `TABLES` or `NAMED_TABLES`, such as "spicy-4-teams" or "easy", or a name
                with sizes, such as "simple-3-top6-hand4-win2". A size may be left out.
            max_turns: After this many turns, a game ends without a winner.

        Returns:
            The settings of that table.

        Raises:
            ValueError: If that is no table's name, if the table cannot be dealt, or if `max_turns`
                is out of range.
        """
        if isinstance(name, str) and (table := TABLES.get(name) or NAMED_TABLES.get(name)):
            return replace(table, max_turns=max_turns)
        parts = _NAME.fullmatch(name) if isinstance(name, str) else None
        if parts is None or not any(parts.groups()[3:]):
            raise ValueError(
                f"table must be one of {', '.join(map(repr, TABLES | NAMED_TABLES))}, or a name "
                f"with sizes such as 'simple-3-top6-hand4-win2', not {name!r:.80}"
            )
        mode, players, teams = parts.groups()[:3]
        top, hand, trios = (int(size) if size else None for size in parts.groups()[3:])
        seats = int(players), mode, bool(teams)
        return cls(*seats, max_turns, top_number=top, hand_size=hand, trios_to_win=trios)

    @property
    def name(self) -> str:
        """The table's name, such as "simple-3" or "simple-3-top6-hand4-win2".

        Each table has exactly one, whatever its `max_turns`, and `from_name` takes it.
        """
        name = f"{self.mode}-{self.num_players}{'-teams' if self.teams else ''}"
        if self.is_standard:
            return name
        name += f"-top{self.top_number}-hand{self.hand_size}"
        return f"{name}-win{self.trios_to_win}" if MODES[self.mode].three_trios_win else name

    @property
    def is_standard(self) -> bool:
        """Whether the table is one of the 16 in `TABLES`."""
        return self._sizes is None

    @property
    def num_sides(self) -> int:
        """The number of players, or of teams. Seat `p` plays for side `p % num_sides`."""
        return self.num_players // 2 if self.teams else self.num_players

    @property
    def top_number(self) -> int:
        """The highest number in the deck, which has three cards of each number from 1 up."""
        return _sizes_of(self)[0]

    @property
    def hand_size(self) -> int:
        """The number of cards that each seat is dealt."""
        return _sizes_of(self)[1]

    @property
    def middle_size(self) -> int:
        """The number of cards that are dealt face down in the middle."""
        top_number, hand_size, _ = _sizes_of(self)
        return COPIES * top_number - self.num_players * hand_size

    @property
    def trios_to_win(self) -> int:
        """How many trios win. In "spicy" it is 2, and they must be connected."""
        return _sizes_of(self)[2]


def _sizes_of(table: Settings) -> _Sizes:
    return table._sizes or _STANDARD_SIZES[table.num_players, table.mode, table.teams]


def _check_standard(players: int, mode: str, teams: bool) -> None:
    hint = "To play another table, give its top_number or hand_size"
    if (mode, teams) not in _STANDARD_PLAYERS:
        raise ValueError(f"mode {mode!r} has no teams on the standard tables. {hint}")
    table = f"mode {mode!r}{' with teams' if teams else ''}"
    try:
        check_choice(f"num_players for {table}", players, _STANDARD_PLAYERS[mode, teams])
    except ValueError as error:
        could_be_dealt = not teams and players in range(2, MAX_SEATS + 1)
        raise ValueError(f"{error}. {hint}" if could_be_dealt else str(error)) from None


def _checked_sizes(
    players: int, mode: str, teams: bool, top: Any = None, hand: Any = None, trios: Any = None
) -> _Sizes:
    """With the defaults, which are the sizes of the standard tables."""
    if top is None:
        top = 10 if players == 2 else 11 if (mode, players) == ("nana", 3) else TOP_NUMBER
    top = check_int("top_number", top, 1, TOP_NUMBER)
    cards = COPIES * top
    if hand is None:
        hand = min(max(cards // (players + (not teams)), 1), MAX_PLACES)
    hand = check_int("hand_size", hand, 1, MAX_PLACES)
    if players * hand > cards:
        raise ValueError(
            f"{players} hands of {hand} need {players * hand} cards, but the deck has only "
            f"{cards}: lower hand_size, or raise top_number from {top}"
        )
    if cards - players * hand > MAX_PLACES:
        raise ValueError(
            f"{players} hands of {hand} leave {cards - players * hand} cards for the middle, "
            f"which has {MAX_PLACES} places: raise hand_size, or lower top_number from {top}"
        )
    if MODES[mode].three_trios_win:
        trios = min(3, top) if trios is None else trios
        return top, hand, check_int(f"trios_to_win with top_number {top}", trios, 1, top)
    if trios is not None and check_int("trios_to_win", trios, 1) != 2:
        raise ValueError(
            f"trios_to_win must be 2 in mode {mode!r}, not {trios}: only two connected "
            "trios win there. In mode 'nana', those and any trios_to_win trios both win"
        )
    return top, hand, 2


_STANDARD_SIZES = {
    (players, mode, teams): _checked_sizes(players, mode, teams)
    for (mode, teams), counts in _STANDARD_PLAYERS.items()
    for players in counts
}

TABLES: dict[str, Settings] = {Settings(*seats).name: Settings(*seats) for seats in _STANDARD_SIZES}
"""The settings of each of the 16 standard tables, by name."""

NAMED_TABLES: dict[str, Settings] = {
    "easy": Settings(3, top_number=6, hand_size=5, trios_to_win=2),
    "medium": Settings(3, top_number=8, hand_size=6, trios_to_win=2),
}
"""Two small tables, by their short names. A learner with a memory makes quick progress there."""


def as_settings(
    table: Settings | str | None = None,
    *,
    num_players: int | None = None,
    mode: str | None = None,
    teams: bool | None = None,
    max_turns: int | None = None,
) -> Settings:
    """The table that these arguments choose. None stands for an argument that was not given."""
    seats: dict[str, Any] = {"num_players": num_players, "mode": mode, "teams": teams}
    seats = {name: value for name, value in seats.items() if value is not None}
    if table is None:
        table = Settings(**seats)
    elif not isinstance(table, Settings):
        table = Settings.from_name(table)
    for name, value in seats.items():
        if value != getattr(table, name):
            raise ValueError(
                f"{name} is {value!r}, but the table {table.name} has {getattr(table, name)!r}: "
                f"leave out {name}"
            )
    return table if max_turns is None else replace(table, max_turns=max_turns)
