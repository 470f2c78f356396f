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

BATCH = 4096  # moves for each update


def make_agent(seed=None):
    return load_agent("rllib_ppo.pt", seed)


def train(steps):
    config = (
        ppo_config(num_players=3)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
        .training(lr=0.02, gamma=0.9, lambda_=0.95, entropy_coeff=0.001, use_kl_loss=False)
        .debugging(seed=0)
    )
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())

    for done in range(BATCH, steps + BATCH, BATCH):
        episodes = runner.sample(num_timesteps=BATCH)
        runner.get_metrics()  # the runner keeps its episodes until this is called
        print(f"{done:,} moves; {sum(one.is_done for one in episodes)} more games have ended")
        learner.update(
            episodes=episodes,
            timesteps={"num_env_steps_sampled_lifetime": done},
            num_epochs=3,
            minibatch_size=BATCH // 4,
            shuffle_batch_per_epoch=True,
        )
        runner.module.set_state(learner.module.get_state())
    torch.save(learner.module[SHARED_POLICY].actor.state_dict(), "rllib_ppo.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80_000, help="moves, of all seats together")
    parser.add_argument("--deals", type=int, default=1000, help="for the evaluation")
    args = parser.parse_args()
    train(args.steps)
    trio(f"eval rllib_ppo:make_agent --against random --deals {args.deals} --workers 1".split())
