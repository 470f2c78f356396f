"""Playing matches: who takes part, where the games run, and how they are stored."""

from trio_env.arena.running.run import MAX_DEALS as MAX_DEALS
