"""Train PPO by self-play in plain torch, save it as self_play_odds.safetensors, and score it.

One network plays every seat of a `BatchEnv`. The whole learner is in this file: copy and change it.
"""

from trio_env.toolkits import exit_without

exit_without("torch")

import argparse
from pathlib import Path

import torch
from torch import nn
from torch.distributions import Categorical

from trio_env import ACTION_NAMES, BatchEnv, observation_layout, save_policy
from trio_env.arena import evaluate
from trio_env.toolkits.agent import NetworkAgent

POLICY = Path("self_play_odds.safetensors")  # plays anywhere, without this code
WEIGHTS = Path("self_play_odds.pt")  # to go on working with the network
PLAYERS, LEVEL, TRIO_REWARD = 3, "odds", 0.3
GAMES, ROLLOUT = 128, 64  # each update learns from ROLLOUT moves in each of GAMES games
LEARNING_RATE, EPOCHS, MINIBATCH = 3e-3, 4, 512
GAMMA, LAMBDA, CLIP, ENTROPY = 0.99, 0.8, 0.2, 0.003


def make_network(outputs):
    size = observation_layout(LEVEL).size
    layers = nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    return nn.Sequential(*layers)


def make_agent(seed=None):
    """The saved weights as an agent that plays in torch."""
    actor = make_network(len(ACTION_NAMES))
    actor.load_state_dict(torch.load(WEIGHTS, weights_only=True))
    return NetworkAgent(lambda rows: actor(torch.from_numpy(rows)), LEVEL, seed, greedy=True)


def policy(actor, observations, masks):
    # Not minus infinity, which would make the entropy's gradient NaN.
    return Categorical(logits=actor(observations).masked_fill(masks == 0, -1e9))


@torch.no_grad()
def roll_out(env, step, actor):
    """Play on from `step`. Return the last step, and tensors of [ROLLOUT, GAMES, ...]."""
    moves = []
    for _ in range(ROLLOUT):
        observations, masks, seats = map(torch.from_numpy, step[:3])
        choices = policy(actor, observations, masks)
        actions = choices.sample()
        step = env.step(actions.numpy())
        outcome = map(torch.from_numpy, (step.rewards, step.terminated | step.truncated))
        moves.append((observations, masks, actions, choices.log_prob(actions), seats, *outcome))
    return step, [torch.stack(column) for column in zip(*moves, strict=True)]


def estimate_advantages(values, seats, rewards, ended):
    """GAE along each seat's own moves. Also says which moves have a known outcome.

    A move earns all that its seat gets until that seat moves again or the game ends. So the losers'
    last moves get their loss, although the game ends on the winner's. A truncated game is a draw.
    """
    advantages, is_known = torch.zeros_like(values), torch.zeros_like(ended)
    # For each game and seat, going back in time:
    earned, next_value, next_advantage = torch.zeros(3, *rewards[0].shape)
    has_next = torch.zeros_like(earned, dtype=torch.bool)
    for t in reversed(range(len(values))):
        earned[ended[t]] = next_value[ended[t]] = next_advantage[ended[t]] = 0
        has_next[ended[t]] = True
        earned += rewards[t]
        mover = torch.arange(len(earned)), seats[t]
        error = earned[mover] + GAMMA * next_value[mover] - values[t]
        is_known[t] = has_next[mover]
        advantages[t] = (error + GAMMA * LAMBDA * next_advantage[mover]) * is_known[t]
        earned[mover], has_next[mover] = 0, True
        next_value[mover], next_advantage[mover] = values[t], advantages[t]
    return advantages, is_known


def ppo_loss(actor, critic, observations, masks, actions, log_probs, advantages, returns):
    choices = policy(actor, observations, masks)
    ratios = (choices.log_prob(actions) - log_probs).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
    value_error = (critic(observations).squeeze(-1) - returns).square()
    return (0.5 * value_error - gain - ENTROPY * choices.entropy()).mean()


def train(steps, seed):
    torch.manual_seed(seed)
    actor, critic = make_network(len(ACTION_NAMES)), make_network(1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()])
    env = BatchEnv(GAMES, PLAYERS, observation=LEVEL, trio_reward=TRIO_REWARD, max_turns=300)
    step = env.reset(seed)

    for done in range(0, steps, GAMES * ROLLOUT):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        step, (observations, *chosen, seats, rewards, ended) = roll_out(env, step, actor)
        values = critic(observations).squeeze(-1).detach()
        advantages, is_known = estimate_advantages(values, seats, rewards, ended)
        data = [one[is_known] for one in (observations, *chosen, advantages, values + advantages)]
        for _ in range(EPOCHS):
            for rows in torch.randperm(is_known.sum()).chunk(GAMES * ROLLOUT // MINIBATCH):
                optimizer.zero_grad()
                ppo_loss(actor, critic, *(column[rows] for column in data)).backward()
                optimizer.step()
        print(f"{done + GAMES * ROLLOUT:,} moves; {ended.sum()} more games have ended")
    return actor


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500_000, help="moves, of all seats together")
    parser.add_argument("--seed", type=int, default=0, help="for the training")
    parser.add_argument("--deals", type=int, default=3000, help="for each evaluation")
    args = parser.parse_args()
    torch.set_num_threads(1)  # more do not help a network this small
    for path in filter(Path.exists, (WEIGHTS, POLICY)):
        print(f"Warning: when this run ends, it replaces {path}")
    actor, table = train(args.steps, args.seed), f"simple-{PLAYERS}"
    torch.save(actor.state_dict(), WEIGHTS)
    save_policy(actor, POLICY, observation=LEVEL, tables=table, temperature=0)
    print(f"Saved {POLICY}")
    for opponent in ("memory", "bayes"):
        print(evaluate(POLICY, opponent, table, deals=args.deals))
