"""The moves of `memory`, the usual opponent, in one kernel with no trip to Python between them."""

from trio_env._native import kernel
from trio_env._native.structs import Array
from trio_env.agents.memory import memory_action
from trio_env.engine.state import OVER
from trio_env.engine.streams import fold_in
from trio_env.games.many import play_and_log, refill_view
from trio_env.observation.views import move_key


@kernel
def play_memory_moves(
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
    """Play on while agent `number` is on move, but for at most `most_moves` in each game.

    Return the most moves that one game made, and whether an agent is still on move in any.
    """
    view, longest, goes_on = work[0].views[0], 0, False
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
        goes_on |= public.phase != OVER and agent_of[index, public.player] >= 0
    return longest, goes_on
