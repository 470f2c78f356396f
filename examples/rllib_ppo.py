"""Train RLlib's PPO against `memory`, save it as rllib_odds.safetensors, and score that file.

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
from pathlib import Path

import numpy as np
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.rl_module import RLModule
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

from trio_env import save_policy
from trio_env.arena import evaluate
from trio_env.toolkits.agent import NetworkAgent
from trio_env.toolkits.rllib import ppo_config

POLICY = Path("rllib_odds.safetensors")  # plays anywhere, without this code
WEIGHTS = Path("rllib_odds")  # RLlib's checkpoint, to go on working with the network
BATCH = 2048  # moves for each update


def make_agent(seed=None):
    """The saved weights as an agent that plays in torch."""
    module = RLModule.from_checkpoint(WEIGHTS.resolve())
    return NetworkAgent(module.logits, "odds", seed, greedy=True)


def train(steps, seed):
    config = (
        ppo_config(observation="odds", trio_reward=0.3, opponents="memory", max_turns=300)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=64)
        .rl_module(model_config={"fcnet_hiddens": [64, 64]})
        .training(lr=[[0, 3e-3], [steps, 0]], lambda_=0.8, clip_param=0.2, use_kl_loss=False)
        .debugging(seed=seed)
    )
    runner = SingleAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())

    for done in range(0, steps, BATCH):
        episodes = runner.sample(num_timesteps=BATCH)
        runner.get_metrics()  # the runner keeps its episodes until this is called
        wins = [game.get_infos(-1)["payoff"] > 0 for game in episodes if game.is_done]
        print(f"{done + BATCH:,} moves; won {np.mean(wins):.0%} of {len(wins)} games")
        learner.update(
            episodes=episodes,
            timesteps={"num_env_steps_sampled_lifetime": done},
            num_epochs=4,
            minibatch_size=512,
            shuffle_batch_per_epoch=True,
        )
        runner.module.set_state(learner.module[DEFAULT_MODULE_ID].get_state())
    return learner.module[DEFAULT_MODULE_ID]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000, help="the learner's moves")
    parser.add_argument("--seed", type=int, default=0, help="for the training")
    parser.add_argument("--deals", type=int, default=3000, help="for each evaluation")
    args = parser.parse_args()
    torch.set_num_threads(1)  # more do not help a network this small
    for path in filter(Path.exists, (WEIGHTS, POLICY)):
        print(f"Warning: when this run ends, it replaces {path}")
    module = train(args.steps, args.seed)
    module.save_to_path(WEIGHTS.resolve())
    save_policy(module.actor, POLICY, observation="odds", tables="simple-3", temperature=0)
    print(f"Saved {POLICY}")
    for opponent in ("memory", "bayes"):
        print(evaluate(POLICY, opponent, deals=args.deals))
