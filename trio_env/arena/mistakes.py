from trio_env.arena.diagnosis.mistakes import MISTAKES as MISTAKES
from trio_env.arena.diagnosis.mistakes import find_mistakes as find_mistakes
from trio_env.arena.diagnosis.mistakes import same_moves as same_moves
