"""Train and score the learners of the page on memory, and draw its plots.

It trains the models of examples/sequence_models.py. Run it again to go on where it stopped.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))

from sequence_models import MODELS, train

from trio_env import Settings, save_policy
from trio_env.arena import compare, evaluate, probe, write_probe_plot
from trio_env.arena.reports.plots import Line, line_plot
from trio_env.arena.statistics.seeds import mean_over_seeds
from trio_env.toolkits.agent import NetworkAgent

STEPS = {"easy": 900_000, "medium": 1_200_000, "simple-3": 2_000_000}
SEEDS, POINTS = (0, 1, 2), 5
OPPONENT, DEALS, CURVE_DEALS = "forgetful", 400, 100


def wins_by_deal(policy, table):
    """On other deals than those of the final score."""
    agent = NetworkAgent(
        torch.no_grad()(lambda rows: policy(torch.from_numpy(rows))),
        policy.observation,
        greedy=True,
    )
    return evaluate(agent, OPPONENT, table, CURVE_DEALS, seed=1).wins_by_deal.tolist()


def trained(folder, name, model, seed):
    """The path of the policy. Its curve lies beside it, as JSON."""
    path, table = folder / f"{model}-{name}-{seed}.safetensors", Settings.from_name(name)
    if not path.with_suffix(".json").exists():
        curve, seconds, started = [], 0.0, time.process_time()
        for policy, steps, loss in train(model, table, STEPS[name], seed, reports=POINTS):
            seconds += time.process_time() - started
            wins = wins_by_deal(policy, table)
            curve.append({"steps": steps, "seconds": seconds, "loss": loss, "wins": wins})
            share = np.mean(wins) / table.num_sides
            print(
                f"{path.stem}: {steps:,} moves, {seconds:.0f} s, loss {loss:.3f}, wins {share:.0%}",
                flush=True,
            )
            started = time.process_time()
        save_policy(policy, path, policy.observation, tables=table, temperature=0)
        path.with_suffix(".json").write_text(json.dumps(curve))
    return path


def curves_of(paths):
    return [json.loads(path.with_suffix(".json").read_text()) for path in paths]


def curve_line(model, paths, sides):
    points = list(zip(*curves_of(paths), strict=True))  # [point][seed]
    steps = [np.mean([one["steps"] for one in seeds]) for seeds in points]
    means = [mean_over_seeds(np.array([one["wins"] for one in seeds]), sides) for seeds in points]
    return Line(model, steps, *zip(*((mean, *ci95) for mean, ci95 in means), strict=True))


def report(folder, name, groups):
    table = Settings.from_name(name)
    result = compare(groups, OPPONENT, table, DEALS, out=folder / name)
    teacher = evaluate("memory", OPPONENT, table, DEALS)
    print(teacher)
    probes = {model: probe({model: paths[0]}, table) for model, paths in groups.items()}
    for group in result.groups:
        seconds = np.mean([curve[-1]["seconds"] for curve in curves_of(groups[group.name])])
        low, high = group.ci95
        print(
            f"{name} {group.name}: {group.win_rate:.1%} ({low:.1%} to {high:.1%}), "
            f"{seconds:.0f} CPU seconds a seed"
        )
        print(probes[group.name], flush=True)
    lines = [curve_line(model, paths, table.num_sides) for model, paths in groups.items()]
    title, level = f"Learning on {name}", ("the teacher, memory", teacher.win_rate)
    plot = line_plot(lines, title, "moves learned from", f"win rate against {OPPONENT}", level)
    (folder / f"memory-curves-{name}.svg").write_text(plot)
    write_probe_plot(
        [*probes.values(), probe(OPPONENT, table)], folder / f"memory-probe-{name}.svg"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="runs/memory")
    parser.add_argument("--tables", nargs="+", choices=STEPS, default=STEPS)
    args = parser.parse_args()
    torch.set_num_threads(1)
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.tables:
        groups = {
            model: [trained(args.out, name, model, seed) for seed in SEEDS] for model in MODELS
        }
        report(args.out, name, groups)
