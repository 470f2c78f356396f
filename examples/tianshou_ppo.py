"""Train Tianshou's PPO against `memory`, save it as tianshou_odds.safetensors, and score it."""

from trio_env.toolkits import exit_without

exit_without("tianshou")

import argparse
from pathlib import Path

import numpy as np
import torch
from gymnasium.spaces import Discrete
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.utils.net.common import Net
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic
from tianshou.utils.torch_utils import policy_within_training_step

from trio_env import ACTION_NAMES, TrajectoryCollector, observation_layout, save_policy
from trio_env.arena import evaluate
from trio_env.toolkits.agent import NetworkAgent
from trio_env.toolkits.tianshou import MaskedActor, ObservationCritic, collect

POLICY = Path("tianshou_odds.safetensors")  # plays anywhere, without this code
WEIGHTS = Path("tianshou_odds.pt")  # to go on working with the network
GAMES = 256  # for each update
MOVES = 13 * GAMES  # about as many as the learner makes in them


def make_body():
    size = observation_layout("odds").size
    return Net(state_shape=size, hidden_sizes=[64, 64], activation=torch.nn.Tanh)


def make_actor():
    actions = len(ACTION_NAMES)
    return DiscreteActor(preprocess_net=make_body(), action_shape=actions, softmax_output=False)


def make_agent(seed=None):
    """The saved weights as an agent that plays in torch."""
    actor = make_actor()
    actor.load_state_dict(torch.load(WEIGHTS, weights_only=True))
    return NetworkAgent(lambda rows: actor(rows)[0], "odds", seed, greedy=True)


def train(steps, seed):
    torch.manual_seed(seed)
    np.random.seed(seed)  # Tianshou shuffles its minibatches with this generator
    actor = make_actor()
    policy = DiscreteActorPolicy(actor=MaskedActor(actor), action_space=Discrete(len(ACTION_NAMES)))
    decay = LRSchedulerFactoryLinear(1, steps, collection_step_num_env_steps=MOVES)
    algorithm = PPO(
        policy=policy,
        critic=ObservationCritic(DiscreteCritic(preprocess_net=make_body())),
        optim=AdamOptimizerFactory(lr=3e-3).with_lr_scheduler_factory(decay),
        gae_lambda=0.8,
        ent_coef=0.0,
        max_batchsize=4096,
    )
    # Without `opponents`, the policy plays every seat.
    collector = TrajectoryCollector(
        GAMES, observation="odds", trio_reward=0.3, opponents="memory", max_turns=300, seed=seed
    )

    done = 0
    for _ in range(0, steps, MOVES):
        with policy_within_training_step(policy):
            buffer = collect(collector, policy)
            algorithm.update(buffer, batch_size=512, repeat=4)
        done += len(buffer)
        print(f"{done:,} moves; won {(buffer.info.payoff > 0).sum() / GAMES:.0%}")
    return actor


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000, help="the learner's moves, roughly")
    parser.add_argument("--seed", type=int, default=0, help="for the training")
    parser.add_argument("--deals", type=int, default=3000, help="for each evaluation")
    args = parser.parse_args()
    torch.set_num_threads(1)  # more do not help a network this small
    for path in filter(Path.exists, (WEIGHTS, POLICY)):
        print(f"Warning: when this run ends, it replaces {path}")
    actor = train(args.steps, args.seed)
    torch.save(actor.state_dict(), WEIGHTS)
    save_policy(actor, POLICY, observation="odds", tables="simple-3", temperature=0)
    print(f"Saved {POLICY}")
    for opponent in ("memory", "bayes"):
        print(evaluate(POLICY, opponent, deals=args.deals))
