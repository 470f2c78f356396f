"""Train TorchRL's PPO against `memory`, save it as torchrl_odds.safetensors, and score it."""

from trio_env.toolkits import exit_without

exit_without("torchrl")

import argparse
from pathlib import Path

import torch
from tensordict.nn import TensorDictModule
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from trio_env import ACTION_NAMES, TrajectoryCollector, observation_layout, save_policy
from trio_env.arena import evaluate
from trio_env.toolkits.agent import NetworkAgent
from trio_env.toolkits.torchrl import collect

POLICY = Path("torchrl_odds.safetensors")  # plays anywhere, without this code
WEIGHTS = Path("torchrl_odds.pt")  # to go on working with the network
GAMES = 256  # for each update


def make_network(outputs):
    return MLP(observation_layout("odds").size, outputs, num_cells=[64, 64])


def make_agent(seed=None):
    """The saved weights as an agent that plays in torch."""
    network = make_network(len(ACTION_NAMES))
    network.load_state_dict(torch.load(WEIGHTS, weights_only=True))
    return NetworkAgent(lambda rows: network(torch.from_numpy(rows)), "odds", seed, greedy=True)


def train(steps, seed):
    torch.manual_seed(seed)
    network = make_network(len(ACTION_NAMES))
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=["observation"], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(make_network(1), in_keys=["observation"])
    advantage = GAE(gamma=0.99, lmbda=0.8, value_network=critic, average_gae=True)
    loss = ClipPPOLoss(actor, critic, entropy_bonus=False)
    optimizer = torch.optim.Adam(loss.parameters())
    # Without `opponents`, the actor plays every seat.
    collector = TrajectoryCollector(
        GAMES, observation="odds", trio_reward=0.3, opponents="memory", max_turns=300, seed=seed
    )

    done = 0
    while done < steps:
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - done / steps)
        data = collect(collector, actor)
        with torch.no_grad():
            advantage(data)
        for _ in range(4):
            for rows in torch.randperm(len(data)).chunk(len(data) // 512 + 1):
                parts = loss(data[rows])
                optimizer.zero_grad()
                (parts["loss_objective"] + parts["loss_critic"]).backward()
                optimizer.step()
        done += len(data)
        print(f"{done:,} moves; won {(data['next', 'payoff'] > 0).sum() / GAMES:.0%}")
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=250_000, help="the learner's moves")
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
