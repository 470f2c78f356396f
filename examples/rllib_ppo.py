"""Train RLlib's PPO with one policy in all seats, and then evaluate it against `random`.

One env runner and one learner take turns in this process. The Ray runtime is not started.
"""

import os

# Ray reads these as it is imported. The first keeps it from starting its runtime unasked.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

from trio_env.toolkits import exit_without

exit_without("rllib")

import argparse

import torch
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

from trio_env.cli.main import main as trio
from trio_env.toolkits.networks import load_agent
from trio_env.toolkits.rllib import SHARED_POLICY, ppo_config

GAMES = 8  # for each update


def make_agent(seed=None):
    return load_agent("rllib_ppo.pt", seed)


def train(steps):
    config = (
        ppo_config(max_turns=600)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=GAMES)
        .training(lr=0.02, gamma=0.9, lambda_=0.95, entropy_coeff=0.001, use_kl_loss=False)
        .debugging(seed=0)
    )
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())

    done = 0
    while done < steps:
        episodes = runner.sample(num_episodes=GAMES)
        runner.get_metrics()  # the runner keeps its episodes until this is called
        moves = sum(map(len, episodes))
        done += moves
        learner.update(
            episodes=episodes,
            timesteps={"num_env_steps_sampled_lifetime": done},
            num_epochs=3,
            minibatch_size=moves // 4,
            shuffle_batch_per_epoch=True,
        )
        runner.module.set_state(learner.module.get_state())
        print(f"{done:,} moves; a game takes {moves / GAMES:.0f}")
    torch.save(learner.module[SHARED_POLICY].actor.state_dict(), "rllib_ppo.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=70_000, help="moves, of all seats together")
    parser.add_argument("--deals", type=int, default=1000, help="for the evaluation")
    args = parser.parse_args()
    train(args.steps)
    trio(f"eval rllib_ppo:make_agent --against random --deals {args.deals} --workers 1".split())
