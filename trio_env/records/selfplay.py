"""Records of agents' games among themselves, each game on a deal of its own."""

import secrets
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from trio_env._native.structs import Array
from trio_env._util.checks import check_int
from trio_env.agents.replies import asks_a_model
from trio_env.engine.deal import Deal
from trio_env.engine.settings import Settings
from trio_env.engine.state import FORFEIT
from trio_env.engine.streams import Purpose, fold_in, root_key
from trio_env.games.players import SeatedAgent
from trio_env.games.seated import AgentError, SeatedGames
from trio_env.games.seating import OPEN
from trio_env.records.names import Named, Names, listed, split_name
from trio_env.records.record import GameRecord
from trio_env.registry import one_for_each

MAX_GAMES = 100_000_000
_GAMES_AT_ONCE = 512


class _Played(NamedTuple):
    lineup: list[int]  # with a mixture's member in its place
    moves: bytearray
    replies: dict[int, list[str]]


def self_play(
    agent: Named | Iterable[Named],
    games: int,
    table: Settings | str = "simple-3",
    *,
    seed: int | None = 0,
) -> Iterator[GameRecord]:
    """Let agents play among themselves, each game on a deal of its own.

    The deals are for training, so the arena never scores an agent on them.

    Args:
        agent: One agent for all seats, or a list with one for each. A spec or a class gives each
            seat its own instance, and an object is used as it is. `{name: agent}` gives an agent
            a name in the records. Different agents with one name are told apart by a number.
            The seats of a `Mixture` get the name of the member that played.
        games: The number of games.
        table: The table, as a `Settings` or its name.
        seed: The seed that chooses the deals. None draws one, which each record's `info` holds.

    Returns:
        An iterator over the records. The games are played as it is consumed.

    Raises:
        ValueError: If an argument is invalid or an agent cannot play this table. The iterator
            raises one too, if an agent raises an exception or chooses an illegal action.
        ConnectionError: From the iterator, if a language model's server keeps failing.
    """
    settings = table if isinstance(table, Settings) else Settings.from_name(table)
    games = check_int("games", games, 1, MAX_GAMES)
    seed = secrets.randbits(48) if seed is None else check_int("seed", seed, 0)
    root = root_key(seed, Purpose.TRAINING, *f"records of {settings.name}".encode())
    players = one_for_each(listed(agent), settings.num_players, f"seats of {settings.name}")
    naming = Names()
    names = [naming.add(player) for player in players]
    seated, lineup = _seat(names, players, settings, games)
    for number, one in seated.agents.items():
        if number not in lineup:  # a member of a mixture
            one.name = naming.add(one.player)
    at_once = len(seated)

    def play() -> Iterator[GameRecord]:
        for first in range(0, games, at_once):
            numbers = range(first, min(first + at_once, games))
            keys = fold_in(root, np.array(numbers, np.uint64))
            try:
                played = _play(seated, keys, lineup)
            except AgentError as error:
                failed = first + error.game
                raise AgentError(
                    error.agent, failed, error.move, error.cause, error.name
                ) from error.__cause__
            forfeits = (seated.public["ending"] == FORFEIT).tolist()
            for number, key, game, forfeit in zip(numbers, keys, played, forfeits, strict=False):
                deal, info = (
                    Deal.from_key(settings, key),
                    {"seed": seed, "deal": number} | naming.info(),
                )
                agents = [seated.agents[one].name for one in game.lineup]
                yield GameRecord(settings, deal, game.moves, agents, info, forfeit, game.replies)

    return play()


def _seat(
    names: list[str], players: list[Named], settings: Settings, games: int
) -> tuple[SeatedGames, list[int]]:
    # Seats with one agent are asked together.
    distinct = dict(zip(names, players, strict=True))
    agents = [SeatedAgent(split_name(player)[1]) for player in distinct.values()]
    for name, agent in zip(distinct, agents, strict=True):
        agent.name = name
    # Any other agent needs an instance for each seat in play, and those may be large.
    in_batches = all(agent.is_batched for agent in agents)
    seated = SeatedGames(min(games, _GAMES_AT_ONCE) if in_batches else 1, [settings], agents)
    return seated, [list(distinct).index(name) for name in names]


def _play(seated: SeatedGames, keys: Array, lineup: list[int]) -> list[_Played]:
    """Play a game on the deal of each key to its end. `lineup` numbers the agent of each seat."""
    games = seated.all[: len(keys)]
    seated.agent_of[:, : len(lineup)] = lineup
    seated.deal(games, keys)
    played = [
        _Played(row[: len(lineup)], bytearray(), {}) for row in seated.agent_of[games].tolist()
    ]
    models = {n: one.agent for n, one in seated.agents.items() if asks_a_model(one.agent)}
    seated.agent_of[np.isin(seated.agent_of, list(models))] = OPEN  # so that we get their replies
    while True:
        while len((step := seated.move_agents())[0]):
            for place, action in zip(step[0].tolist(), step[1].tolist(), strict=True):
                played[place].moves.append(action)
        if seated.over[games].all():
            return played
        (game,), view = played, seated.view(0)  # with a model, there is one game at a time
        action, replies = models[game.lineup[view.seat]].decide(view)
        game.replies[len(game.moves)] = [reply.text for reply in replies]
        if action is None:
            seated.forfeit(games)
        else:
            game.moves.append(action)
            seated.play(games, np.array([action]))
