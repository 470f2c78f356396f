"""Train SB3's MaskablePPO on the Gymnasium env, and then evaluate it against `random`."""

from trio_env.toolkits import exit_without

exit_without("sb3")

import argparse

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

from trio_env.cli.main import main as trio
from trio_env.toolkits.networks import load_agent
from trio_env.toolkits.sb3 import ScorerPolicy


def make_agent(seed=None):
    return load_agent("sb3_ppo.pt", seed)


def train(steps):
    env = make_vec_env(lambda: gymnasium.make("Trio-v0", opponents="random"), n_envs=8)
    settings = {"learning_rate": 0.02, "n_steps": 512, "batch_size": 1024, "n_epochs": 3}
    model = MaskablePPO(ScorerPolicy, env, gamma=0.9, seed=0, verbose=1, **settings).learn(steps)
    torch.save(model.policy.action_net.state_dict(), "sb3_ppo.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40_000, help="the learner's moves")
    parser.add_argument("--deals", type=int, default=1000, help="for the evaluation")
    args = parser.parse_args()
    train(args.steps)
    trio(f"eval sb3_ppo:make_agent --against random --deals {args.deals} --workers 1".split())
