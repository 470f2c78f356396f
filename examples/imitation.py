"""Imitate recorded games, save the network as imitation_odds.safetensors, and score that file."""

from trio_env.toolkits import exit_without

exit_without("torch")

import argparse
from pathlib import Path

import torch
from torch import nn

from trio_env import ACTION_NAMES, observation_layout, save_policy
from trio_env.arena import evaluate
from trio_env.records import read_arrays, self_play
from trio_env.toolkits.agent import NetworkAgent

POLICY = Path("imitation_odds.safetensors")  # plays anywhere, without this code
WEIGHTS = Path("imitation_odds.pt")  # to go on working with the network
EPOCHS, MINIBATCH = 6, 256


def make_network():
    size, actions = observation_layout("odds").size, len(ACTION_NAMES)
    return nn.Sequential(
        nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, actions)
    )


def make_agent(seed=None):
    """The saved weights as an agent that plays in torch."""
    network = make_network()
    network.load_state_dict(torch.load(WEIGHTS, weights_only=True))
    return NetworkAgent(lambda rows: network(torch.from_numpy(rows)), "odds", seed, greedy=True)


def train(data, seed):
    torch.manual_seed(seed)
    observations, masks, actions = map(torch.from_numpy, data[:3])
    network = make_network()
    optimizer = torch.optim.Adam(network.parameters())
    for epoch in range(EPOCHS):
        optimizer.param_groups[0]["lr"] = 3e-3 * (1 - epoch / EPOCHS)
        total = 0.0
        for rows in torch.randperm(len(actions)).split(MINIBATCH):
            logits = network(observations[rows]).masked_fill(masks[rows] == 0, -torch.inf)
            loss = nn.functional.cross_entropy(logits, actions[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows)
        print(f"epoch {epoch + 1}: loss {total / len(actions):.3f} on {len(actions):,} moves")
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--records", help="a file of games; by default, champion-v1 plays some")
    source.add_argument("--games", type=int, default=3000, help="how many champion-v1 plays")
    parser.add_argument("--seed", type=int, default=0, help="for the training")
    parser.add_argument("--deals", type=int, default=3000, help="for each evaluation")
    args = parser.parse_args()
    torch.set_num_threads(1)  # more do not help a network this small
    for path in filter(Path.exists, (WEIGHTS, POLICY)):
        print(f"Warning: when this run ends, it replaces {path}")
    records = args.records or self_play("champion-v1", args.games, seed=args.seed)
    actor = train(read_arrays(records, "odds"), args.seed)
    torch.save(actor.state_dict(), WEIGHTS)
    save_policy(actor, POLICY, observation="odds", temperature=0)
    print(f"Saved {POLICY}")
    for opponent in ("memory", "bayes"):
        print(evaluate(POLICY, opponent, deals=args.deals))
