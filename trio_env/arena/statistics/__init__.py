"""From counts of games to win rates, intervals, leads and ratings."""
