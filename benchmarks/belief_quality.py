"""The error and time of the approximate belief, and how well belief is calibrated.

    python benchmarks/belief_quality.py

The positions are every fourth of seeded games between bots, seen by the seat on move. Only cards
whose number that seat does not know are counted.
"""

import argparse
import timeit
from collections.abc import Iterator
from time import perf_counter
from typing import NamedTuple

import numpy as np

from trio_env import TABLES, Game, View, belief, make_agent
from trio_env._native.structs import Array
from trio_env.knowledge.odds import odds_of
from trio_env.knowledge.tracking import VIEW

NAMES = (
    "nana-2",
    "simple-3",
    "simple-4",
    "simple-5",
    "simple-6",
    "simple-4-teams",
    "simple-6-teams",
)
BIN_EDGES = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1])


class Position(NamedTuple):
    view: View
    truth: Array  # [unknown card, 12], one-hot; the next two hold probabilities
    exact: Array
    approximate: Array
    exact_seconds: float


def microseconds_a_view(views: list[View]) -> float:
    """Many at once and with the odds of every reveal, as the bots and the observations need it."""
    records = np.frombuffer(bytearray().join(view._record.tobytes() for view in views), VIEW)
    times = timeit.repeat(lambda: list(odds_of(records)), number=1, repeat=9)
    return 1e6 * float(np.median(times)) / len(views)


def position_of(game: Game) -> Position:
    view = game.view()
    in_hands = [
        (seat, place)
        for seat, hand in enumerate(view.known_hands)
        for place, card in enumerate(hand)
        if card is None
    ]
    in_middle = sorted(set(view.middle_places) - set(view.known_middle))
    started = perf_counter()
    exact = belief(view)
    seconds = perf_counter() - started
    hands, middle = game.hands, game.middle
    cards = [hands[seat][place] for seat, place in in_hands] + [middle[p] for p in in_middle]
    chances = [
        np.reshape([found.hands[at] for at in in_hands] + [*found.middle[in_middle]], (-1, 12))
        for found in (exact, belief(view, exact=False))
    ]
    return Position(view, np.eye(12)[np.array(cards, int) - 1], *chances, seconds)


def positions(table: str, games: int, agent: str) -> Iterator[Position]:
    for seed in range(games):
        game, bot = Game(TABLES[table], seed=seed), make_agent(agent, seed)
        while not game.over:
            if len(game.moves) % 4 == seed % 4:
                yield position_of(game)
            game.step(bot.act(game.view()))


def calibration(found: list[Position]) -> list[str]:
    """For each bin: the mean probability given, and how often that number was really there."""
    chances = np.concatenate([position.exact for position in found]).ravel()
    truth = np.concatenate([position.truth for position in found]).ravel()
    bins = np.digitize(chances, BIN_EDGES[:-1], right=True)  # 0 is for what is ruled out
    return [
        f"{chances[bins == index].mean():.3f} → {truth[bins == index].mean():.3f}"
        for index in range(len(BIN_EDGES))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=100, help="on each table")
    parser.add_argument("--agent", default="bayes", help="who plays them")
    args = parser.parse_args()
    belief(Game(seed=0).view())  # compile before anything is timed
    found = {table: list(positions(table, args.games, args.agent)) for table in NAMES}
    print("| Table | Positions | Mean error | 99th percentile | Approximate, µs | Exact, µs |")
    print("|---|--:|--:|--:|--:|--:|")
    for table, rows in found.items():
        errors = np.concatenate([abs(row.exact - row.approximate).sum(axis=1) / 2 for row in rows])
        print(
            f"| `{table}` | {len(rows):,} | {errors.mean():.4f} | {np.quantile(errors, 0.99):.3f} "
            f"| {microseconds_a_view([row.view for row in rows]):.1f} "
            f"| {1e6 * np.mean([row.exact_seconds for row in rows]):,.0f} |"
        )
    print("\n| Probability given | Without teams | With teams |\n|---|---|---|")
    labels = ["0", *(f"up to {edge:g}" for edge in BIN_EDGES[1:])]
    columns = [
        calibration([row for name in NAMES if TABLES[name].teams == teams for row in found[name]])
        for teams in (False, True)
    ]
    for cells in zip(labels, *columns, strict=True):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
