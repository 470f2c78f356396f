"""Running games: one at a time, many at once, and with agents in their seats."""
