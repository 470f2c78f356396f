"""The champion's results on every table, and how its choices differ from those of `bayes`."""

import argparse
from collections import Counter, defaultdict

from trio_env import TABLES, Game, View, make_agent, observation_layout, observe
from trio_env.arena import evaluate
from trio_env.arena.intervals import Estimate, mean_of_independent

KINDS = ("own card", "seen card", "unseen hand end", "unseen middle")


def print_results(agent: str, deals: int, workers: int) -> None:
    print("| Table | Wins against `bayes` | × fair share |\n|---|---|---|")
    multiples, truncated = [], 0
    for name, table in TABLES.items():
        result = evaluate(agent, "bayes", table, deals, workers=workers)
        (low, high), sides = result.ci95, table.num_sides
        multiples.append(Estimate(result.win_rate * sides, (low * sides, high * sides)))
        truncated += result.truncated
        print(f"| `{name}` | {result.win_rate:.1%} | {with_interval(multiples[-1])} |", flush=True)
    print(f"| mean | | {with_interval(mean_of_independent(multiples))} |")
    print(f"\nTruncated games: {truncated}\n")


def with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.ci95[0]:.3f}–{estimate.ci95[1]:.3f})"


def describe(view: View, action: int) -> tuple[str, float]:
    """The kind of a reveal, and its chance of leading to a trio in this turn."""
    parts = observation_layout("belief").split(observe(view, "belief")["observation"])
    kind = 0 if action < 2 else 1 if parts["next_number"][action] else 2 if action < 12 else 3
    return KINDS[kind], float(parts["trio_chance"][action])


def print_differences(agent: str, games: int) -> None:
    """Both choose in the same positions: the agent's own, against two `bayes`."""
    players = {name: make_agent(name, seed=0) for name in (agent, "bayes")}
    tallies: defaultdict[tuple[int, str], defaultdict[str, float]]
    tallies = defaultdict(lambda: defaultdict(float))
    positions: Counter[int] = Counter()
    for seed in range(games):
        game = Game(TABLES["simple-3"], seed=seed)
        while not game.over:
            view = game.view()
            choices = {name: player.act(view) for name, player in players.items()}
            described = {name: describe(view, action) for name, action in choices.items()}
            if view.seat == 0 and described["bayes"][1] < 0.999:  # sure trios tell nothing
                card = len(view.face_up) + 1
                positions[card] += 1
                for name, (kind, chance) in described.items():
                    tallies[card, name][kind] += 1
                    tallies[card, name]["chance"] += chance
            game.step(choices[agent if view.seat == 0 else "bayes"])
    print(f"| Card of the turn | Positions | Agent | {' | '.join(KINDS)} | chance of a trio |")
    print("|---" * (len(KINDS) + 4) + "|")
    for (card, name), tally in sorted(tallies.items()):
        shares = " | ".join(f"{tally[key] / positions[card]:.1%}" for key in (*KINDS, "chance"))
        print(f"| {card} | {positions[card]:,} | `{name}` | {shares} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="champion")
    parser.add_argument("--deals", type=int, default=5000, help="on each table")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    print_results(args.agent, args.deals, args.workers)
    print_differences(args.agent, args.deals // 5)
