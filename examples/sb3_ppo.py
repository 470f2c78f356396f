"""Train SB3's stock MaskablePPO on `odds`, save it as sb3_ppo.safetensors, and score that file."""

from trio_env.toolkits import exit_without

exit_without("sb3")

import argparse
import time
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

import trio_env
from trio_env.arena import evaluate
from trio_env.toolkits.sb3 import TrioVecEnv

POLICY = Path("sb3_ppo.safetensors")  # holds the normaliser too, and plays without this code


def make_agent(seed=None):
    return trio_env.make_agent(POLICY, seed)


def train(table, against, steps, seed):
    env = TrioVecEnv(512, tables=table, opponents=against, trio_reward=0.3, max_turns=300)
    model = MaskablePPO(
        "MlpPolicy",
        # Small differences in what a reveal gives away matter, and this scales them up.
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
    return model.learn(steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", default="simple-3", help="such as spicy-6 or simple-4-teams")
    parser.add_argument("--against", default="memory", help="whom to train against")
    parser.add_argument("--steps", type=int, default=500_000, help="the learner's moves")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--deals", type=int, default=5000, help="for the evaluation")
    args = parser.parse_args()
    torch.set_num_threads(1)  # more do not help a network this small
    torch.distributions.Distribution.set_default_validate_args(False)  # the checks are slow
    if POLICY.exists():
        print(f"Warning: when this run ends, it replaces {POLICY}")
    model = train(args.table, args.against, args.steps, args.seed)
    print(f"Trained in {time.process_time():.0f} CPU seconds, with the start-up")
    trio_env.save_policy(model, POLICY)
    print(f"Saved {POLICY}")
    for opponent in ("memory", "bayes"):
        print(evaluate(POLICY, opponent, args.table, args.deals))
