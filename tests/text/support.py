import functools

from tests.support.recorded import played, positions

SIZED_TABLES = [
    "simple-2-top4-hand3-win3",
    "spicy-4-teams-top8-hand5",
    "nana-6-top7-hand3-win1",
    "simple-3-top3-hand3-win2",
]


@functools.cache
def record_of(table):
    return played(table, agent="bayes" if "teams" in table else "memory")


@functools.cache
def views_of(table):
    """The mover's view before each move of one game, and after the last."""
    return [game.view() for game in positions(record_of(table))]
