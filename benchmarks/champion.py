"""A champion's results on every table, with strangers as partners, and its time a move."""

import argparse
import statistics
import time

from trio_env import TABLES, BatchEnv, make_agent
from trio_env.arena import evaluate
from trio_env.arena.statistics.intervals import Estimate, mean_of_independent
from trio_env.cli.printing import win_rate
from trio_env.records import self_play

OLD, NEW = "champion-v1", "champion-v2"
MATCHES = ((NEW, OLD), (NEW, "bayes"), (OLD, "bayes"))
TIMED_ROUNDS = 5


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.ci95[0]:.3f}–{estimate.ci95[1]:.3f})"


def print_row(name: str, cells: list[str]) -> None:
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def print_head(name: str, columns: list[str]) -> None:
    print()
    print_row(name, columns)
    print("|---" * (len(columns) + 1) + "|")


def print_tables(args: argparse.Namespace) -> None:
    print_head("× fair share", [f"`{agent}` against `{other}`" for agent, other in MATCHES])
    rows, truncated = [], 0
    for name, table in TABLES.items():
        results = [evaluate(*match, table, args.deals, workers=args.workers) for match in MATCHES]
        truncated += sum(result.truncated for result in results)
        sides = table.num_sides
        rows.append(
            [Estimate(r.win_rate * sides, (r.ci95[0] * sides, r.ci95[1] * sides)) for r in results]
        )
        print_row(f"`{name}`", list(map(with_interval, rows[-1])))
    means = [mean_of_independent(column) for column in zip(*rows, strict=True)]
    print_row("mean", list(map(with_interval, means)))
    print(f"\nTruncated games: {truncated}")


def print_partners(args: argparse.Namespace) -> None:
    print_head("Partner", [f"`{NEW}`", f"`{OLD}`"])
    for partner in ("bayes", "memory"):
        options = {"partner": partner, "workers": args.workers}
        results = [
            evaluate(a, "bayes", "simple-4-teams", args.deals, **options) for a in (NEW, OLD)
        ]
        print_row(f"`{partner}`", list(map(win_rate, results)))


def time_in_a_batch(name: str, players: int, moves: int) -> float:
    batch, agent, spent = BatchEnv(256, players), make_agent(name), 0.0
    batch.reset(seed=0)
    for _ in range(moves):
        views, started = batch.views(), time.process_time()
        actions = agent.act_batch(views)
        spent += time.process_time() - started
        batch.step(actions)
    return spent / (256 * moves)


def time_for_one_view(name: str, players: int, moves: int) -> float:
    records = self_play("bayes", moves // 10 + 1, f"simple-{players}")
    agent, views = make_agent(name), [view for one in records for view, _ in one.decisions()]
    started = time.process_time()
    for view in views:
        agent.act(view)
    return (time.process_time() - started) / len(views)


def print_times(args: argparse.Namespace) -> None:
    print_head("µs a move", [f"`{NEW}`", f"`{OLD}`", "Ratio"])
    moves = min(args.deals, 100)
    for how, timed in (("256 games at once", time_in_a_batch), ("`act(view)`", time_for_one_view)):
        for players in (3, 6):
            rounds = [[timed(a, players, moves) for a in (NEW, OLD)] for _ in range(TIMED_ROUNDS)]
            new, old = (1e6 * statistics.median(times) for times in zip(*rounds, strict=True))
            print_row(f"{how}, {players} players", [f"{new:.1f}", f"{old:.1f}", f"{new / old:.2f}"])


if __name__ == "__main__":
    parts = {"tables": print_tables, "partners": print_partners, "times": print_times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=5000, help="in each match")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name, part in parts.items():
        if args.only in (None, name):
            part(args)
