"""Playing matches: who takes part, where the games run, and how they are stored."""
