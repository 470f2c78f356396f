"""How well `win_probability` is calibrated, in games among champions on fresh deals.

    python benchmarks/win_probability.py

Every seat's view before every move counts. The intervals treat each game as one observation.
"""

import argparse

import numpy as np

from trio_env import TABLES, Settings
from trio_env.knowledge.winning import LENGTH_MODEL, WIN_MODEL, win_probabilities
from trio_env.records import self_play
from trio_env.records.arrays import replayed

GROUPS = {
    "2 or 3 players": [n for n, t in TABLES.items() if t.num_players <= 3],
    "4 to 6 players": [n for n, t in TABLES.items() if t.num_players > 3 and not t.teams],
    "Teams": [name for name, table in TABLES.items() if table.teams],
}
TENTHS = 10


def tally(table: str, games: int, args: argparse.Namespace) -> np.ndarray:
    """[game, tenth, 4]: views, the sum of their probabilities, wins, and squared error."""
    settings = Settings.from_name(table, args.max_turns)
    records = list(self_play(args.agent, games, settings, seed=args.seed))
    models = WIN_MODEL.load(args.model), LENGTH_MODEL.load()
    won = np.array([record.result.payoffs for record in records]) > 0
    sums = np.zeros((games, TENTHS, 4))
    for batch, running in replayed(records):
        for seat in range(TABLES[table].num_players):
            chance = win_probabilities(batch.views(running, seat), *models)
            wins = won[running, seat]
            terms = np.ones_like(chance), chance, wins, (chance - wins) ** 2
            sums[running, (chance * TENTHS).astype(int)] += np.transpose(terms)
    return sums


def cell(sums: np.ndarray) -> str:
    views, given, wins, _ = sums.T
    if not (total := views.sum()):
        return "–"
    errors = wins - given - views * (wins - given).sum() / total
    margin = 1.96 * np.sqrt((errors**2).sum()) / total
    return f"{100 * given.sum() / total:.1f} → {100 * wins.sum() / total:.1f} ± {100 * margin:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=6000, help="in each group of tables")
    parser.add_argument("--agent", default="champion-v2", help="who plays them")
    parser.add_argument("--model", help="a file from trio-fit win-probability")
    parser.add_argument("--max-turns", type=int, default=10_000, help="the cap on turns")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    groups = [
        np.concatenate([tally(table, args.games // len(tables), args) for table in tables])
        for tables in GROUPS.values()
    ]
    print(f"| Given, % | {' | '.join(GROUPS)} |\n|---|{'---|' * len(GROUPS)}")
    for tenth in range(TENTHS):
        cells = [cell(sums[:, tenth]) for sums in groups]
        print(f"| {10 * tenth} to {10 * tenth + 10} | {' | '.join(cells)} |")
    totals = [sums.sum((0, 1)) for sums in groups]
    scores = [f"{e / n:.3f} ({w / n * (1 - w / n):.3f})" for n, _, w, e in totals]
    print(f"| Brier score (of a constant) | {' | '.join(scores)} |")


if __name__ == "__main__":
    main()
