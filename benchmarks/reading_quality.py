"""What reading gains over plain belief, against styles that it was fitted on and others.

    python benchmarks/reading_quality.py

One agent takes every seat. At every `--every`-th move of fresh deals, each card that the seat on
move does not know is scored by its log-loss. The intervals treat each game as one observation.
Belief is exact up to 4 players, and approximate beyond, where exact takes ten times as long.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

from trio_env import Game, Settings, View, belief
from trio_env.knowledge.belief import Belief
from trio_env.knowledge.reading.reader import READER
from trio_env.records import self_play
from trio_env.records.arrays import replayed
from trio_env.registry import name_of

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("examples", "benchmarks")]
from left_out_styles import STYLES
from scripted_agent import LikeliestMatch

TABLES = {"simple-3": 1, "spicy-5": 0.5, "simple-4-teams": 0.5, "spicy-6-teams": 0.5}  # of --games
BANDS = np.array([0, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8])
STRONG = ("champion-v2", "champion-v1", "bayes")
OTHERS = ("memory", LikeliestMatch, *(style() for style in STYLES))


def unknown_cards(game: Game, view: View, found: Belief) -> tuple[np.ndarray, np.ndarray]:
    """[card, 12] probabilities, and the true numbers from 0."""
    hands, middle, seen = game.hands, game.middle, view.known_middle
    cards = [
        (found.hands[seat, place], hands[seat][place])
        for seat, hand in enumerate(view.known_hands)
        for place, card in enumerate(hand)
        if card is None
    ]
    cards += [(found.middle[p], middle[p]) for p in view.middle_places if p not in seen]
    return np.reshape([c for c, _ in cards], (-1, 12)), np.array([n - 1 for _, n in cards], int)


def tally(agent: object, table: str, args: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    """Log-losses as [game, plain or read], and [game, plain or read, band, 3] for calibration."""
    count = int(args.games * TABLES[table] * (1 if agent in STRONG else 0.3))
    losses, bands = np.zeros((count, 2)), np.zeros((count, 2, len(BANDS), 3))
    records = self_play(agent, count, Settings.from_name(table, max_turns=50), seed=args.seed)
    for number, record in enumerate(records):
        game = record.replay(0)
        for move, action in enumerate(record.moves):
            for method, reading in enumerate((False, args.reader or True)):
                if (move + number) % args.every:
                    break
                view = game.view()
                found = belief(view, view.settings.num_players <= 4, reading=reading)
                chances, truth = unknown_cards(game, view, found)
                losses[number, method] -= np.log(chances[np.arange(len(truth)), truth]).sum()
                is_open = (chances > 0) & (chances < 1 - 1e-9)
                given, hits = chances[is_open], np.eye(12)[truth][is_open]
                band = np.digitize(given, BANDS[1:], right=True)
                for term, values in enumerate((None, given, hits)):
                    bands[number, method, :, term] += np.bincount(band, values, len(BANDS))
            game.step(action)
    return losses, bands


def ratio(above: np.ndarray, below: np.ndarray) -> tuple[float, float]:
    """Of the sums over games, in percent, and half of its 95% interval."""
    value = above.sum() / below.sum()
    return 100 * value, 196 * np.sqrt(((above - value * below) ** 2).sum()) / below.sum()


def microseconds_a_move(table: str, reader: str | None) -> float:
    """Of 512 games side by side, read move by move for the seat on move."""
    records, spent = list(self_play("bayes", 512, table)), 0.0
    model = READER.load(reader)
    for games, running in replayed(records):
        views, started = games.batch_of(running), time.process_time()
        views._hints(model)
        spent += time.process_time() - started
    return 1e6 * spent / sum(len(record.moves) for record in records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--games", type=int, default=1000, help="the most in one cell")
    parser.add_argument("--every", type=int, default=9)
    parser.add_argument("--reader", help="reading-v1, or a file of trio-fit (default: the newest)")
    parser.add_argument("--seed", type=int, default=0)
    args, on_teams = parser.parse_args(), {}
    print(f"| Change in log-loss, % | {' | '.join(f'`{table}`' for table in TABLES)} |")
    print(f"|---|{'--:|' * len(TABLES)}")
    for agent in (*STRONG, *OTHERS):
        found = {table: tally(agent, table, args) for table in TABLES}
        changes = [ratio(loss[:, 1] - loss[:, 0], loss[:, 0]) for loss, _ in found.values()]
        cells = " | ".join(f"{change:+.1f} ± {margin:.1f}" for change, margin in changes)
        print(f"| {name_of(agent)} | {cells} |", flush=True)
        if agent in STRONG:
            on_teams[agent] = np.concatenate([found[t][1] for t in TABLES if t.endswith("teams")])
    heads = [f"`{agent}`, {method}" for agent in on_teams for method in ("plain", "read")]
    print(f"\n| Given on team tables, % | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    for band, top in enumerate((*BANDS[1:], 1)):
        sums = [bands[:, method, band].T for bands in on_teams.values() for method in range(2)]
        gaps = [ratio(hits - given, cards) for cards, given, hits in sums]
        print(f"| up to {100 * top:g} | {' | '.join(f'{g:+.1f} ± {m:.1f}' for g, m in gaps)} |")
    microseconds_a_move("simple-3", args.reader)  # compiles
    times = [f"{table} {microseconds_a_move(table, args.reader):.0f}" for table in TABLES]
    print(f"\nµs a move in a batch: {', '.join(times)}")


if __name__ == "__main__":
    main()
