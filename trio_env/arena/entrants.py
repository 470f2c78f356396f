from trio_env.arena.running.entrants import Entrant as Entrant
