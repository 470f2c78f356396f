"""The 16 tables, and the settings that choose one."""

from dataclasses import dataclass
from typing import NamedTuple

from trio_env._util.checks import check_choice, check_int

ENV_VERSION = "trio_v0"
MAX_TURNS_LIMIT = 100_000_000


class Mode(NamedTuple):
    """What wins. The trio of 7s always does, so a game cannot run out of cards."""

    three_trios_win: bool
    connected_trios_win: bool


MODES = {
    "simple": Mode(three_trios_win=True, connected_trios_win=False),
    "spicy": Mode(three_trios_win=False, connected_trios_win=True),
    "nana": Mode(three_trios_win=True, connected_trios_win=True),
}

# Players -> (cards in a hand, cards in the middle)
_INDIVIDUAL = {3: (9, 9), 4: (7, 8), 5: (6, 6), 6: (5, 6)}
_TEAMS = {4: (9, 0), 6: (6, 0)}
_DEALT = {  # by mode and teams, in the order of TABLES
    ("simple", False): _INDIVIDUAL,
    ("spicy", False): _INDIVIDUAL,
    ("simple", True): _TEAMS,
    ("spicy", True): _TEAMS,
    ("nana", False): {2: (10, 10), 3: (8, 9), 4: (7, 8), 5: (6, 6)},
}


@dataclass(frozen=True)
class Settings:
    """One of the 16 tables, and the number of turns after which its games are cut off.

    Args:
        num_players: The number of seats: 3 to 6, or 2 to 5 in "nana", or 4 or 6 with teams.
        mode: What wins. In "simple" three trios win, in "spicy" two connected trios win, and in
            "nana" either does. The trio of 7s wins in every mode.
        teams: Whether the seats that face each other play together. "nana" has no teams.
        max_turns: After this many turns, a game ends without a winner. At most 100,000,000.

    Raises:
        ValueError: If there is no such table, or `max_turns` is out of range.
    """

    num_players: int = 3
    mode: str = "simple"
    teams: bool = False
    max_turns: int = 10_000

    def __post_init__(self) -> None:
        check_choice("mode", self.mode, MODES)
        check_choice("teams", self.teams, (False, True))
        if (self.mode, self.teams) not in _DEALT:
            others = " and ".join(repr(mode) for mode, teams in _DEALT if teams)
            raise ValueError(f"mode {self.mode!r} has no teams; {others} have")
        table = f"mode {self.mode!r}{' with teams' if self.teams else ''}"
        check_choice(f"num_players for {table}", self.num_players, _DEALT[self.mode, self.teams])
        set_field = object.__setattr__
        set_field(self, "teams", bool(self.teams))
        set_field(self, "num_players", check_int("num_players", self.num_players, 2))
        set_field(self, "max_turns", check_int("max_turns", self.max_turns, 1, MAX_TURNS_LIMIT))

    @classmethod
    def from_name(cls, name: str, max_turns: int = 10_000) -> "Settings":
        """Make the settings of a named table.

        Args:
            name: A key of `TABLES`, such as "simple-3" or "spicy-4-teams".
            max_turns: After this many turns, a game ends without a winner.

        Returns:
            The settings of that table.

        Raises:
            ValueError: If no table has that name, or `max_turns` is out of range.
        """
        check_choice("table", name, TABLES)
        table = TABLES[name]
        return cls(table.num_players, table.mode, table.teams, max_turns)

    @property
    def name(self) -> str:
        """The name of the table, such as "simple-3". It does not depend on `max_turns`."""
        return f"{self.mode}-{self.num_players}{'-teams' if self.teams else ''}"

    @property
    def num_sides(self) -> int:
        """The number of players, or of teams. Seat `p` plays for side `p % num_sides`."""
        return self.num_players // 2 if self.teams else self.num_players

    @property
    def hand_size(self) -> int:
        """The number of cards that each seat is dealt."""
        return _DEALT[self.mode, self.teams][self.num_players][0]

    @property
    def middle_size(self) -> int:
        """The number of cards that are dealt face down in the middle."""
        return _DEALT[self.mode, self.teams][self.num_players][1]

    @property
    def top_number(self) -> int:
        """The highest number in the deck, which has three cards of each number from 1 up."""
        return (self.num_players * self.hand_size + self.middle_size) // 3


TABLES: dict[str, Settings] = {
    table.name: table
    for table in (
        Settings(players, mode, teams)
        for (mode, teams), sizes in _DEALT.items()
        for players in sizes
    )
}
"""The settings of each of the 16 tables, by name."""
