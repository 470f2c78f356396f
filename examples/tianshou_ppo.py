"""Train Tianshou's PPO by self-play in all seats, and then evaluate it against `random`."""

from trio_env.toolkits import exit_without

exit_without("tianshou")

import argparse

import numpy as np
import torch
from gymnasium.spaces import Discrete
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.utils.torch_utils import policy_within_training_step

from trio_env import ACTION_NAMES, TrajectoryCollector
from trio_env.cli.main import main as trio
from trio_env.toolkits.networks import Actor, Critic, load_agent
from trio_env.toolkits.tianshou import MaskedActor, ObservationCritic, collect

GAMES = 16  # for each update


def make_agent(seed=None):
    return load_agent("tianshou_ppo.pt", seed)


def train(steps):
    torch.manual_seed(0)
    np.random.seed(0)  # Tianshou shuffles its minibatches with this generator
    network = Actor()
    policy = DiscreteActorPolicy(
        actor=MaskedActor(network), action_space=Discrete(len(ACTION_NAMES))
    )
    algorithm = PPO(
        policy=policy,
        critic=ObservationCritic(Critic()),
        optim=AdamOptimizerFactory(lr=0.02),
        gamma=0.9,
        ent_coef=0.001,
        max_batchsize=4096,
    )
    collector = TrajectoryCollector(GAMES, max_turns=600, seed=0)

    done = 0
    while done < steps:
        with policy_within_training_step(policy):
            buffer = collect(collector, policy)
            algorithm.update(buffer, batch_size=len(buffer) // 4, repeat=3)
        done += len(buffer)
        print(f"{done:,} moves; a game takes {len(buffer) / GAMES:.0f}")
    torch.save(network.state_dict(), "tianshou_ppo.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=120_000, help="moves, of all seats together")
    parser.add_argument("--deals", type=int, default=1000, help="for the evaluation")
    args = parser.parse_args()
    train(args.steps)
    trio(f"eval tianshou_ppo:make_agent --against random --deals {args.deals} --workers 1".split())
