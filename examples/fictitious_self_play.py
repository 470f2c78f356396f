"""Fictitious self-play with SB3's stock MaskablePPO. It saves its population as policy files.

Each round trains a best response to the even mixture of all earlier members, and adds it to them.
The method's result is that mixture. For PSRO, weigh the members by a solution of their matches.
"""

from trio_env.toolkits import exit_without

exit_without("sb3")

import argparse
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from trio_env import Mixture, save_policy
from trio_env.arena import evaluate
from trio_env.toolkits.sb3 import TrioVecEnv

TEMPERATURE = 0.1  # greedy members could repeat one failed turn among themselves for ever


def even_mixture(members):
    return Mixture(dict.fromkeys(members, 1))


def train(table, first_member, rounds, steps, deals, seed, folder):
    env = TrioVecEnv(512, tables=table, opponents=first_member, trio_reward=0.3, max_turns=300)
    model = MaskablePPO(
        "MlpPolicy",
        VecNormalize(env, norm_reward=False, clip_obs=5, epsilon=0.01),
        learning_rate=lambda share_left: 1.5e-3 * max(share_left, 0),  # SB3 overshoots its steps
        n_steps=16,
        batch_size=512,
        n_epochs=2,
        gae_lambda=0.8,
        ent_coef=0.025,
        seed=seed,
        device="cpu",
    )
    population = [first_member]
    for number in range(1, rounds + 1):
        earlier = even_mixture(population)
        env.set_opponents(earlier)
        model.learn(steps)  # on from the last round's weights
        path = save_policy(model, folder / f"round-{number}.safetensors", temperature=TEMPERATURE)
        population.append(str(path))
        print(evaluate(path, {"the earlier members": earlier}, table, deals, max_turns=300))
    return population


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", default="simple-3", help="such as spicy-6 or simple-4-teams")
    parser.add_argument("--first", default="memory", help="the population's first member")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=300_000, help="the learner's moves in a round")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=2000, help="for each evaluation")
    parser.add_argument("--out", type=Path, default="population", help="a new folder")
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists already: choose another --out")
    torch.set_num_threads(1)  # more do not help a network this small
    torch.distributions.Distribution.set_default_validate_args(False)  # the checks are slow
    members = train(
        args.table, args.first, args.rounds, args.steps, args.deals, args.seed, args.out
    )
    mixture = even_mixture(members)
    for opponent in ("memory", "bayes"):
        print(evaluate({"the population": mixture}, opponent, args.table, args.deals))
    print(f"In commands, the population is {mixture.name}")
