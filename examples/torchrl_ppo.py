"""Train TorchRL's PPO by self-play in all seats, and then evaluate it against `random`."""

from trio_env.toolkits import exit_without

exit_without("torchrl")

import argparse

import torch
from tensordict.nn import TensorDictModule
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from trio_env import TrajectoryCollector
from trio_env.cli.main import main as trio
from trio_env.toolkits.networks import Actor, Critic, load_agent
from trio_env.toolkits.torchrl import collect

GAMES = 16  # for each update


def make_agent(seed=None):
    return load_agent("torchrl_ppo.pt", seed)


def train(steps):
    torch.manual_seed(0)
    network = Actor()
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Critic(), in_keys=["observation"])
    advantage = GAE(gamma=0.9, lmbda=0.95, value_network=critic, average_gae=True, vectorized=False)
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.001)
    optimizer = torch.optim.Adam(loss.parameters(), lr=0.02)
    collector = TrajectoryCollector(GAMES, max_turns=600, seed=0)

    done = 0
    while done < steps:
        data = collect(collector, actor)
        with torch.no_grad():
            advantage(data)
        for _ in range(3):
            for rows in torch.randperm(len(data)).chunk(4):
                parts = loss(data[rows])
                optimizer.zero_grad()
                (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
                optimizer.step()
        done += len(data)
        print(f"{done:,} moves; a game takes {len(data) / GAMES:.0f}")
    torch.save(network.state_dict(), "torchrl_ppo.pt")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=120_000, help="moves, of all seats together")
    parser.add_argument("--deals", type=int, default=1000, help="for the evaluation")
    args = parser.parse_args()
    train(args.steps)
    trio(f"eval torchrl_ppo:make_agent --against random --deals {args.deals} --workers 1".split())
