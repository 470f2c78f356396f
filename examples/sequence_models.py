"""Teach a transformer and a GRU to play from tokens alone, save them as policies, and score those.

They imitate a teacher, on games that are played on the fly. Nothing in them is made for Trio, so
your own sequence model can take their place: add it to MODELS.
"""

from trio_env.toolkits import exit_without

exit_without("torch")

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from trio_env import ACTION_NAMES, INPUTS, BatchEnv, Settings, make_agent, save_policy
from trio_env.arena import evaluate, probe

ACTIONS, VALUES = len(ACTION_NAMES), 22  # each of a token's four fields is below VALUES
GAMES, BATCH = 256, 512  # games that are played at once, and moves in each update
NOISE = 0.05  # the share of random moves, which show the learner how to go on after a mistake


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.out = heads, nn.Linear(width, width)
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mlp = nn.Sequential(nn.LayerNorm(width), *dense(width, 2 * width, width))

    def forward(self, x, bias):
        q, k, v = self.qkv(x).reshape(*x.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, bias)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Transformer(nn.Module):
    """It is causal. Each head prefers recent tokens by its own slope, as in ALiBi."""

    def __init__(self, width=64, layers=3, slopes=(0.5, 0.1, 0, 0)):
        super().__init__()
        self.width, self.norm = width, nn.LayerNorm(width)
        self.blocks = nn.ModuleList(Block(width, len(slopes)) for _ in range(layers))
        self.register_buffer("slopes", torch.tensor(slopes).view(1, -1, 1, 1))

    def forward(self, x):
        places = torch.arange(x.shape[1])
        distance = places[:, None] - places
        bias = (-self.slopes * distance).masked_fill(distance < 0, -1e9)
        for block in self.blocks:
            x = block(x, bias)
        return self.norm(x)


class Gru(nn.Module):
    def __init__(self, width=96):
        super().__init__()
        self.width, self.gru = width, nn.GRU(width, width, batch_first=True)
        self.mlp = nn.Sequential(*dense(width, 2 * width, width))
        nn.init.constant_(self.gru.bias_hh_l0[width : 2 * width], 2)  # at first it keeps its state

    def forward(self, x):
        x, _ = self.gru(x)
        return x + self.mlp(x)


class TokenPolicy(nn.Module):
    """`core` maps [games, tokens, width] to the same shape, and must not look at later tokens."""

    observation = "events-v1"

    def __init__(self, core, table):
        super().__init__()
        self.embed, self.core = nn.Linear(4 * VALUES, core.width, bias=False), core
        self.head = nn.Linear(core.width, ACTIONS)
        nn.init.normal_(self.embed.weight)
        # A saved policy reads a fixed number of tokens. Few games need more than this.
        self.context, self.hand_size = table.hand_size + 6 * table.top_number, table.hand_size

    def read(self, tokens):
        one_hot = tokens[..., None] == torch.arange(VALUES, dtype=tokens.dtype)
        return self.core(self.embed(one_hot.flatten(2).float()))

    def forward(self, rows):
        """For play. Of a game that is too long, it reads the hand and the latest events."""
        tokens, lengths = tokens_of(rows)
        games, places = torch.arange(rows.shape[0]), torch.arange(self.context)
        skipped = (lengths - self.context).clamp(min=0)
        kept = places + skipped[:, None] * (places >= self.hand_size)
        return self.head(self.read(tokens[games[:, None], kept])[games, lengths - skipped - 1])

    def for_training(self, rows, seats):
        """A seat's last row begins with all its earlier ones, so one pass serves all its moves."""
        tokens, lengths = tokens_of(rows)
        _, sequences, moves = seats.unique_consecutive(return_inverse=True, return_counts=True)
        whole = tokens[moves.cumsum(0) - 1, : lengths.max()]
        return self.head(self.read(whole)[sequences, lengths - 1])


class FlatPolicy(nn.Module):
    """It has no memory of its own, and reads an observation level."""

    def __init__(self, observation, width=128):
        super().__init__()
        self.observation, self.head = observation, nn.Linear(width, ACTIONS)
        self.core = nn.Sequential(*dense(INPUTS[observation].size, width, width), nn.ReLU())

    def forward(self, rows):
        return self.head(self.core(rows))

    def for_training(self, rows, seats):
        return self(rows)


MODELS = {  # each makes a policy for a table, and has its learning rate
    "memoryless": (lambda table: FlatPolicy("table"), 0.04),  # the floor
    "gru": (lambda table: TokenPolicy(Gru(), table), 0.02),
    "transformer": (lambda table: TokenPolicy(Transformer(), table), 0.02),
    "recall": (lambda table: FlatPolicy("recall"), 0.04),  # the ceiling
}


def dense(inputs, hidden, outputs):
    return nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs)


def tokens_of(rows):
    tokens = INPUTS["events-v1"].split(rows)["tokens"]
    return tokens, (tokens[..., 0] > 0).sum(1)  # padding has the kind 0


def lessons(teacher, observation, table, seed):
    """Endless batches of rows, masks, the teacher's actions and seats, sorted by seat."""
    # At this cap on turns, a row of `events-v1` still holds its whole game.
    env = BatchEnv(GAMES, table=table, observation=observation, max_turns=75)
    teacher, rng = make_agent(teacher), np.random.default_rng(seed)
    env.reset(seed)
    while True:
        step, running, moves = env.reset(), np.ones(GAMES, bool), []
        while running.any():
            actions = teacher.act_batch(env.views())
            seats = np.arange(GAMES) * table.num_players + step.player
            moves.append([one[running] for one in (*step[:2], actions, seats)])
            random_actions = (rng.random(step.action_mask.shape) * step.action_mask).argmax(1)
            step = env.step(np.where(rng.random(GAMES) < NOISE, random_actions, actions))
            running &= ~(step.terminated | step.truncated)
        columns = [torch.from_numpy(np.concatenate(one)) for one in zip(*moves, strict=True)]
        # Games of about one length share a batch, so that little of it is padding.
        seats = columns[-1]
        lengths = (seats // table.num_players).bincount()[seats // table.num_players]
        order = (lengths * GAMES * table.num_players + seats).argsort(stable=True)
        batches = order.chunk(max(round(len(order) / BATCH), 1))
        for index in rng.permutation(len(batches)):
            yield [column[batches[index]] for column in columns]


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonal steps. torch's own Muon uses bfloat16, which is slow on a CPU."""

    def __init__(self, matrices, lr):
        super().__init__(matrices, {"lr": lr})

    @torch.no_grad()
    def step(self):
        [group] = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95)
            is_tall = matrix.shape[0] > matrix.shape[1]
            x = (update.T if is_tall else update) / (update.norm() + 1e-7)
            for _ in range(5):  # Newton-Schulz iterations
                square = x @ x.T
                x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
            scale = max(matrix.shape[0] / matrix.shape[1], 1) ** 0.5
            matrix.sub_(x.T if is_tall else x, alpha=group["lr"] * scale)


def train(model, table, steps, seed, teacher="memory", reports=10):
    """Learn from `steps` moves. At each report, yield the policy, the steps so far and the loss."""
    torch.manual_seed(seed)
    make_policy, rate = MODELS[model]
    policy = make_policy(table)
    matrices = {one: None for one in policy.core.parameters() if one.ndim == 2}
    others = [one for one in policy.parameters() if one not in matrices]
    optimizers = Muon(list(matrices), rate), torch.optim.Adam(others, 0.15 * rate, (0.9, 0.99))
    done, reported, losses = 0, 0, []
    for rows, masks, actions, seats in lessons(teacher, policy.observation, table, seed):
        logits = policy.for_training(rows, seats).masked_fill(masks == 0, -1e9)
        loss = functional.cross_entropy(logits, actions)
        policy.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        share = min((done + BATCH) / (20 * BATCH), 1, (1 - done / steps) / 0.7)  # up, flat, down
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
            optimizer.step()
        done += len(actions)
        losses.append(loss.item())
        if done * reports >= (reported + 1) * steps:
            yield policy, done, sum(losses) / len(losses)
            reported, losses = reported + 1, []
        if done >= steps:
            return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["gru", "transformer"])
    parser.add_argument("--table", default="easy", help="or simple-3")
    parser.add_argument("--teacher", default="memory", help="a built-in agent or a policy file")
    parser.add_argument("--steps", type=int, default=900_000, help="moves to learn from")
    parser.add_argument("--seed", type=int, default=0, help="for the training")
    parser.add_argument("--deals", type=int, default=500, help="for each evaluation")
    args = parser.parse_args()
    if args.steps < 1 or args.deals < 1:
        parser.error("--steps and --deals must be at least 1")
    table = Settings.from_name(args.table)
    torch.set_num_threads(1)  # more do not help networks this small
    for model in args.models:
        path = Path(f"{model}-{table.name}-{args.seed}.safetensors")
        if path.exists():
            print(f"Warning: when this run ends, it replaces {path}")
        started = time.process_time()
        for policy, done, loss in train(model, table, args.steps, args.seed, args.teacher):  # noqa: B007
            seconds = time.process_time() - started
            print(f"{model}: {done:,} moves, loss {loss:.3f}, {seconds:.0f} CPU s", flush=True)
        save_policy(policy, path, policy.observation, tables=table, temperature=0)
        print(f"Saved {path}")
        for opponent in ("forgetful", "memory"):
            print(evaluate(path, opponent, table, args.deals))
        print(probe(path, table))
