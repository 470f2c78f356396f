"""Train a stock GRU by RL alone, save it as a policy, and score that file.

It reads the level `table`, which shows each card only once, so it has to remember. With
`--memoryless`, the same network has its memory cleared before every move.
"""

from trio_env.toolkits import exit_without

exit_without("torch")

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from sequence_models import Muon
from torch import nn

from trio_env import ACTION_NAMES, INPUTS, Settings, TrajectoryCollector, save_policy
from trio_env.arena import evaluate

ACTIONS, LEVEL, OPPONENT = len(ACTION_NAMES), "table", "forgetful"
GAMES, WIDTH, LEARNING_RATE = 128, 96, 0.02  # each update learns from GAMES whole games
GAMMA, LAMBDA, ENTROPY, TRIO_REWARD = 0.9, 0.7, 0.12, 1.0


class Network(nn.Module):
    def __init__(self, remembers):
        super().__init__()
        self.memory_shape, self.remembers = (WIDTH,), remembers
        self.embed, self.gru = nn.Linear(INPUTS[LEVEL].size, WIDTH), nn.GRUCell(WIDTH, WIDTH)
        self.hidden, self.head = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, ACTIONS + 1)
        nn.init.normal_(self.embed.weight, std=0.15)  # few inputs of a row are not 0
        nn.init.normal_(self.head.weight, std=0.005)

    def forward(self, rows, memory):
        """The logits, the values and the new memory."""
        seen = self.embed(rows).relu()
        memory = self.gru(seen, memory * float(self.remembers))
        outputs = self.head(self.hidden(memory + seen).relu())
        return outputs[:, :ACTIONS], outputs[:, ACTIONS], memory


def play(collector, network, rng):
    """The trajectories, and each of their moves' log-probabilities and value, with gradients."""
    memory, steps = torch.zeros(GAMES, WIDTH), []

    def act(rows, masks, player, game, first):  # the learner has one seat, so `game` is enough
        nonlocal memory
        game = torch.from_numpy(game)
        logits, values, new = network(torch.from_numpy(rows), memory[game])
        memory = memory.index_copy(0, game, new)
        logits = logits.masked_fill(torch.from_numpy(masks == 0), -1e9)
        steps.append((game, logits, values))
        return (logits.detach().numpy() + rng.gumbel(size=masks.shape)).argmax(1)  # a draw

    trajectories = collector.collect(act, recurrent=True)
    games, logits, values = map(torch.cat, zip(*steps, strict=True))
    order = games.argsort(stable=True)
    return trajectories, logits[order].log_softmax(1), values[order]


def estimate_advantages(trajectories, values):
    """GAE along each game's moves. A truncated game counts as a draw."""
    advantages, values = [], values.tolist()
    for trajectory in reversed(trajectories):
        next_value = advantage = 0.0
        for reward in reversed(trajectory.rewards.tolist()):
            value = values.pop()
            advantage = reward + GAMMA * (next_value + LAMBDA * advantage) - value
            advantages.append(advantage)
            next_value = value
    return torch.tensor(advantages[::-1])


def train(table, steps, seed, remembers):
    """An actor-critic that makes one update from each batch of games."""
    torch.manual_seed(seed)
    network, rng = Network(remembers), np.random.default_rng(seed)
    collector = TrajectoryCollector(
        GAMES,
        observation=LEVEL,
        max_turns=10 * table.top_number,
        seed=seed,
        table=table,
        opponents=OPPONENT,
        trio_reward=TRIO_REWARD,
    )
    matrices = {one: None for one in network.parameters() if one.ndim == 2}
    del matrices[network.head.weight]
    others = [one for one in network.parameters() if one not in matrices]
    adam = torch.optim.Adam(others, 0.15 * LEARNING_RATE, (0.9, 0.99), fused=True)
    optimizers, done, wins = (Muon(list(matrices), LEARNING_RATE), adam), 0, []
    while (left := 1 - done / steps) > 0:
        trajectories, log_probs, values = play(collector, network, rng)
        actions = torch.from_numpy(np.concatenate([one.actions for one in trajectories]))
        advantages = estimate_advantages(trajectories, values)
        gain = advantages / advantages.std() * log_probs.gather(1, actions[:, None])[:, 0]
        entropy = -(log_probs.exp() * log_probs).sum(1)
        value_error = (values - (values.detach() + advantages)).square()
        network.zero_grad()
        (0.5 * value_error - gain - left * ENTROPY * entropy).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * min(left / 0.7, 1)
            optimizer.step()
        done += len(actions)
        wins += [one.payoff > 0 for one in trajectories]
        if len(wins) >= 500 * GAMES or done >= steps:
            seconds = time.process_time()
            print(f"{done:,} moves, {seconds:.0f} CPU seconds: won {np.mean(wins):.1%}", flush=True)
            wins = []
    return network


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memoryless", action="store_true")
    parser.add_argument("--table", default="easy")
    parser.add_argument("--steps", type=int, default=5_000_000, help="the learner's moves")
    parser.add_argument("--seed", type=int, default=0, help="for the training")
    parser.add_argument("--deals", type=int, default=3000, help="for the evaluation")
    args = parser.parse_args()
    if args.steps < 1 or args.deals < 1:
        parser.error("--steps and --deals must be at least 1")
    table = Settings.from_name(args.table)
    torch.set_num_threads(1)  # more do not help a network this small
    path = Path(f"rl-{'memoryless' if args.memoryless else 'gru'}-{args.seed}.safetensors")
    if path.exists():
        print(f"Warning: when this run ends, it replaces {path}")
    network = train(table, args.steps, args.seed, not args.memoryless)
    save_policy(network, path, LEVEL, tables=table, temperature=0)
    print(f"Saved {path}")
    print(evaluate(path, OPPONENT, table, args.deals))
