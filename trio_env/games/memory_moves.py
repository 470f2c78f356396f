"""The moves of `memory`, the usual opponent, in one kernel with no trip to Python between them."""

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env._util.threads import share
from trio_env.agents.memory import memory_action
from trio_env.engine.state import OVER
from trio_env.engine.streams import fold_in
from trio_env.games.many import WORK, Games, play_and_log, refill_view
from trio_env.observation.views import move_key


@kernel
def _play_on(
    games: Array,
    notes: Array,
    indices: Array,
    agent_of: Array,
    number: int,
    work: Array,
    blocks: Array,
    last_blocks: Array,
    place: int,
    most_moves: int,
) -> tuple[int, bool]:
    """Return the most moves that it made in one game, and whether another agent is now on move."""
    view, longest, others_move = work[0].views[0], 0, False
    for index in indices:
        game, moves = games[index], 0
        public = game.state.public
        while public.phase != OVER and agent_of[index, public.player] == number:
            if moves == most_moves:
                break
            seat = public.player
            refill_view(view, game, seat)
            key = move_key(fold_in(notes[index].agent_key, seat), public.moves_made[seat])
            play_and_log(game, memory_action(view, key), index, blocks, last_blocks, place)
            moves += 1
        longest = max(longest, moves)
        others_move |= public.phase != OVER and agent_of[index, public.player] >= 0
    return longest, others_move


def play_memory_moves(games: Games, indices: Array, agent_of: Array, number: int) -> bool:
    """Play on while agent `number`, which is `memory`, is on move. Return whether another is."""
    log = games.log

    def play(part: slice) -> tuple[int, bool]:
        seats = indices[part], agent_of, number, WORK.array
        return _play_on(games.records, games.notes, *seats, log.blocks, log.last_blocks, *room)

    while True:
        # The log has places for so many moves of each game. A game that needs more goes again.
        room = log.begin_move(games.records), 1 + log.moves_left
        parts = share(play, len(indices), games.threads, "light")
        moves = max(parts)[0]
        log.moves_left -= moves - 1
        if moves < room[1]:
            return any(others_move for _, others_move in parts)
