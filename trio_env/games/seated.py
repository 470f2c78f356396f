"""`SeatedGames`: many games with agents in some or all of their seats."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env._util.checks import check_choice
from trio_env._util.threads import share, threads_worth
from trio_env.agents.base import check_table
from trio_env.engine.actions import as_action
from trio_env.engine.settings import Settings
from trio_env.engine.state import FORFEIT, MAX_SEATS, OVER
from trio_env.engine.streams import fold_in
from trio_env.games.many import WORK, Games, as_actions, first_illegal
from trio_env.games.memory_moves import play_memory_moves
from trio_env.games.players import SeatedAgent, version_of
from trio_env.games.refusal import ILLEGAL_ACTION_CHOICES
from trio_env.games.seating import OPEN, Seating, partner_seat
from trio_env.mixture import Mixture, Weighted, draw_members
from trio_env.observation.memories import Memories
from trio_env.registry import Player

FORFEITED = -1  # stands for an agent's answer that lost its game
_SEATING_INDEX = 101  # folded into a deal's key
_GAMES_A_MOVER = 4  # in a typical round, an agent is on move in one of so many games


class AgentError(RuntimeError, ValueError):
    """An agent raised or moved illegally. Its game is as it was before that move."""

    def __init__(self, agent: int, game: int, move: int, cause: str, name: str) -> None:
        super().__init__(agent, game, move, cause, name)
        self.agent, self.game, self.move, self.cause, self.name = agent, game, move, cause, name

    def __str__(self) -> str:
        return f"agent {self.name!r} failed at move {self.move} of game {self.game}: {self.cause}"


@kernel(nogil=False)
def _find_movers(games: Array, agent_of: Array, among: Array, found: Array) -> tuple[int, bool]:
    """List the games in which an agent is on move in `found[0]`, and that agent in `found[1]`.

    Return how many there are, and whether it is the same agent in all.
    """
    count, is_one_agent = 0, True
    for index in among:
        public = games[index].state.public
        if public.phase != OVER and agent_of[index, public.player] != OPEN:
            found[0, count], found[1, count] = index, agent_of[index, public.player]
            is_one_agent &= found[1, count] == found[1, 0]
            count += 1
    return count, is_one_agent


@kernel(nogil=False)
def _next_keys(series: Array, episodes: Array, indices: Array, keys: Array) -> None:
    """`keys[0]` gets the keys of these games' next deals, and `keys[1]` those of their draws."""
    for row, index in enumerate(indices):
        keys[0, row] = fold_in(series[index], episodes[index])
        keys[1, row] = fold_in(keys[0, row], _SEATING_INDEX)
        episodes[index] += 1


class SeatedGames(Games):
    """The arena, self-play and every environment with opponents play on this.

    `agent_of` holds the number of the agent in each seat of each game, or OPEN where the caller
    plays. Either write to it and call `deal`, or let `deal_next` draw it from what `choose` set.
    `deal` replaces the number of a mixture by that of the member which the game draws.
    A batch agent draws from each game's own key, so a game goes the same way in any batch.
    """

    def __init__(
        self,
        count: int,
        tables: Sequence[Settings] | Mapping[Settings, float],
        players: Iterable[Player | SeatedAgent] = (),
        illegal_action: str = "raise",
        threads: int = 1,
    ) -> None:
        """`players` get the numbers from 0 on. A dict of `tables` gives weights for `deal_next`.

        With `illegal_action="forfeit"`, an agent's answer that is no legal action loses its game.
        """
        check_choice("illegal_action", illegal_action, ILLEGAL_ACTION_CHOICES)
        self._forfeits = illegal_action == "forfeit"
        super().__init__(count, list(tables), threads)
        weights = tables if isinstance(tables, Mapping) else dict.fromkeys(tables, 1)
        self._table_weights = Weighted.of("tables", weights)
        self._partner_seats = np.array([partner_seat(table) for table in self.tables])
        self.agents: dict[int, SeatedAgent] = {}
        self.agent_of = np.full((len(self), MAX_SEATS), OPEN)
        self.seatings: dict[str, Seating] = {}  # of "opponents" and of "partner"
        self.drawn = {role: np.full(len(self), None) for role in ("opponents", "partner")}
        self.series = np.zeros(len(self), np.uint64)  # the key of each game's series of deals
        self.episodes = np.zeros(len(self), np.int64)  # how many of them it has been dealt
        self._fills_all_seats = False
        for player in players:
            seated = player if isinstance(player, SeatedAgent) else SeatedAgent(player)
            self._add(seated)
            for table in self.tables:
                check_table(seated.agent, table)
        for seated in list(self.agents.values()):
            self._seat_members(seated)

    def _add(self, seated: SeatedAgent) -> int:
        number = min(set(range(len(self.agents) + 1)) - self.agents.keys())
        self.agents[number] = seated
        seated.memories = Memories(len(self), readings=self.memories.readings)
        return number

    def _seat_members(self, seated: SeatedAgent) -> None:
        if isinstance(mixture := seated.agent, Mixture):
            numbers = np.array([self._number_of(member) for member in mixture.weights])
            seated.members = mixture._weighted._replace(choices=numbers)

    def _mixtures(self) -> dict[int, Weighted]:
        return {number: one.members for number, one in self.agents.items() if one.members}

    def choose(self, fills_all_seats: bool, **roles: Any) -> None:
        """Set `opponents`, `partner` or both for seat 0, in the games that are dealt from now on.

        None leaves a seat open, unless it `fills_all_seats`: then the partner defaults to the first
        opponent. If a player is refused, nothing changes.
        """
        if roles.get("partner") is not None and not self._partner_seats.any():
            raise ValueError("a partner needs teams=True")
        numbers: dict[Any, int] = {}

        def number_of(player: Any, table: Settings) -> int:
            if player is None and fills_all_seats:
                raise ValueError("a player cannot be None here: give an agent, or its name")
            if player is None:
                return OPEN
            if (key := player if isinstance(player, str) else id(player)) not in numbers:
                numbers[key] = self._number_of(player)
            check_table(self.agents[numbers[key]].agent, table)
            return numbers[key]

        chosen = {
            role: Seating.of(role, given, self.tables, number_of)
            for role, given in roles.items()
            if given is not None or role == "opponents"
        }
        self.seatings = {r: one for r, one in self.seatings.items() if r not in roles} | chosen
        self._fills_all_seats = fills_all_seats
        in_use = [self.agent_of, *(one.numbers for one in self.seatings.values())]
        staying = set(np.concatenate(in_use, axis=None).tolist())
        for number, members in self._mixtures().items():
            staying.update(members.choices.tolist() if number in staying else ())
        self.agents = {number: one for number, one in self.agents.items() if number in staying}

    def _number_of(self, player: Any) -> int:
        """A spec or a factory is read again, unless it is certain to make the same agent."""
        version = version_of(player)
        for number, seated in self.agents.items():
            if seated.agent is player or (version is not None and seated.version == version):
                return number
        number = self._add(SeatedAgent(player, version))
        self._seat_members(self.agents[number])
        return number

    def start_series(self, indices: Array, series: Array) -> None:
        """Give these games new deals and new instances, so that `series` decides all in them."""
        self.series[indices], self.episodes[indices] = series, 0
        games = set(indices.tolist())
        for seated in self.agents.values():
            seated.instances = {
                at: one for at, one in seated.instances.items() if at[0] not in games
            }

    def deal(self, indices: Array, keys: Array, tables: Array | int = 0) -> None:
        super().deal(indices, keys, tables)
        if mixtures := self._mixtures():
            self.agent_of[indices] = draw_members(self.agent_of[indices], keys, mixtures)

    def deal_next(self, indices: Array) -> None:
        """Start these games on their next deals, each with a table and players drawn for it."""
        both = np.empty((2, len(indices)), np.uint64)
        _next_keys(self.series, self.episodes, indices, both)
        keys, draws = both[0], both[1]
        tables = self._table_weights.draw(draws, 0)
        agent_of, self.drawn["opponents"][indices] = self._draw("opponents", tables, draws, 1)
        self.drawn["partner"][indices] = None
        if len(rows := self._partner_seats[tables].nonzero()[0]):
            seats = self._partner_seats[tables[rows]]
            if partner := self.seatings.get("partner"):
                # One mixture in both roles has one member in all its seats.
                is_same = partner.is_mixture and partner.given == self.seatings["opponents"].given
                partners, drawn = self._draw("partner", tables[rows], draws[rows], 2 - is_same)
                agent_of[rows, seats], self.drawn["partner"][indices[rows]] = partners.max(1), drawn
            elif self._fills_all_seats:
                agent_of[rows, seats] = agent_of[rows, 1]
        self.agent_of[indices] = agent_of
        self.deal(indices, keys, tables)

    def _draw(self, role: str, tables: Array, keys: Array, index: int) -> tuple[Array, Array]:
        _, weighted, numbers, _ = self.seatings[role]
        choices = weighted.draw(keys, index)
        return numbers[tables, choices], weighted.choices[choices]

    def move_agents(self) -> tuple[Array, Array]:
        """Make one move in each game where an agent is on move. Return those games and moves.

        Where forfeits are allowed, the move of an agent that has forfeited is FORFEITED.
        """
        return self._move(self.all, None, self.threads)

    def _move(self, among: Array, place: int | None, threads: int) -> tuple[Array, Array]:
        found = np.empty((2, len(among)), np.int64)
        count, is_one_agent = _find_movers(self.records, self.agent_of, among, found)
        indices, movers, actions = found[0, :count], found[1, :count], np.empty(count, np.int64)
        if not count:
            return indices, actions
        for number in (movers[:1] if is_one_agent else np.bincount(movers).nonzero()[0]).tolist():
            rows: Any = slice(None) if is_one_agent else movers == number
            actions[rows] = self._ask_agent(number, indices[rows], threads)
        if not self._forfeits and (row := first_illegal(self.records, indices, actions)) >= 0:
            cause = self.refusal(indices[row], actions[row])
            raise self._failure(int(movers[row]), int(indices[row]), cause)
        self.play(indices, actions, place)
        if self._forfeits:
            actions[self.public["ending"][indices] == FORFEIT] = FORFEITED
        return indices, actions

    def advance(self, indices: Array | None = None) -> None:
        """Let the agents move until these games, by default all, end or wait for an open seat."""
        left, log = self.all if indices is None else indices, self.log
        while len(left):
            place = log.begin_move(self.records)
            room, log.moves_left = 1 + log.moves_left, 0
            threads = threads_worth(len(left), self.threads, "heavy")
            if threads == 1 or (parts := self._independent_parts(len(left))) == 1:
                moves, left = self._play_on(left, place, room, threads)
            else:
                moves, left = self._play_on_in_parts(left, place, room, parts)
            log.moves_left = room - moves

    def _independent_parts(self, games: int) -> int:
        """A thread that plays games of its own never waits for another, but asks every agent."""
        if not self.agents:
            return 1
        rows = games // (_GAMES_A_MOVER * len(self.agents))
        loads = [one.load for one in self.agents.values()]
        return min(threads_worth(rows, self.threads, load) if load else 1 for load in loads)

    def _play_on_in_parts(
        self, indices: Array, place: int, room: int, parts: int
    ) -> tuple[int, Array]:
        played = share(
            lambda rows: self._play_on(indices[rows], place, room, 1), len(indices), parts
        )
        moves, left = zip(*played, strict=True)
        return max(moves), np.concatenate(left)

    def _play_on(self, indices: Array, place: int, room: int, threads: int) -> tuple[int, Array]:
        """Make up to `room` moves in each game, as many as the log has begun at `place`.

        Return the most moves that a game can have made, and the games that may need more.
        """
        # Only the plain spec, since the owner of an object may have changed it.
        memory = next((n for n, one in self.agents.items() if one.version == "memory"), None)
        moves, log = 0, (self.log.blocks, self.log.last_blocks, place)
        while len(indices) and moves < room:
            if memory is not None:
                games = self.records, self.notes, indices, self.agent_of, memory, WORK.array
                made, goes_on = play_memory_moves(*games, *log, room - moves)
                moves, indices = moves + made, indices if goes_on else indices[:0]
            if len(indices) and moves < room:
                moves, indices = moves + 1, self._move(indices, place, threads)[0]
        return moves, indices

    def _ask_agent(self, number: int, indices: Array, threads: int) -> Any:
        seated = self.agents[number]
        if not seated.is_batched:
            return [self._ask(number, index) for index in indices.tolist()]
        if threads == 1 or not (load := seated.load):
            return self._ask_for_many(number, indices, threads)
        if (parts := threads_worth(len(indices), threads, load)) == 1:
            return self._ask_for_many(number, indices)

        def ask(part: slice) -> Array:
            return self._ask_for_many(number, indices[part])

        return np.concatenate(share(ask, len(indices), parts))

    def _ask_for_many(self, number: int, indices: Array, threads: int = 1) -> Array:
        seated = self.agents[number]
        views = self.batch_of(indices, memories=seated.memories)
        views._threads = threads
        try:
            answers = seated.agent.act_batch(views)
            try:
                return as_actions(answers, len(indices), "row")
            except ValueError:
                if not self._forfeits or len(answers) != len(indices):
                    raise
                return np.array([self._as_action(answer) for answer in answers])
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}"
            raise self._failure(number, int(indices[0]), cause) from error

    def _ask(self, number: int, index: int) -> int:
        view, seated = self.view(index), self.agents[number]
        seat = view.seat
        try:
            action = self._as_action(seated.instance(index, seat, self.agent_keys[index]).act(view))
        except (Exception, SystemExit) as error:
            raise self._failure(number, index, f"{type(error).__name__}: {error}") from error
        seated.warn_if_shared(index, seat)
        return action

    def _as_action(self, answer: Any) -> int:
        try:
            return as_action(answer)
        except ValueError:
            if self._forfeits:
                return FORFEITED
            raise

    def _failure(self, number: int, index: int, cause: str) -> AgentError:
        move = int(self.public["moves_made"][index].sum()) + 1
        return AgentError(number, index, move, cause, self.agents[number].name)
