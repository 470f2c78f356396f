"""Networks as users write them."""

import torch
from torch import nn


def plain(size):
    return nn.Sequential(nn.Linear(size, 4), nn.Tanh(), nn.Linear(4, 35))


class Awkward(nn.Module):
    """Lazy, tied, frozen and unused layers, running statistics, and a critic of its own."""

    def __init__(self, size):
        super().__init__()
        self.first, self.norm = nn.LazyLinear(8), nn.BatchNorm1d(8)
        self.second = self.tied = nn.Linear(8, 8)
        self.frozen, self.unused = nn.Linear(8, 8).requires_grad_(False), nn.Linear(1, 1)
        self.logits, self.value = nn.Linear(8, 35), nn.Linear(8, 1)

    def forward(self, observations):
        hidden = self.frozen(self.tied(self.second(self.norm(self.first(observations)))))
        return self.logits(hidden), self.value(hidden)[:, 0]


def softmax(size):
    return nn.Sequential(plain(size), nn.Softmax(-1))


def too_few_logits(size):
    return nn.Linear(size, 22)


def wrong_inputs(size):
    return nn.Linear(size + 1, 35)


def nothing_to_train(size):
    return plain(size).requires_grad_(False)


def unsavable(size):
    module = plain(size)
    module.register_buffer("scale", torch.ones(1, dtype=torch.bfloat16))
    return module


class Hungry(nn.Linear):
    """Asks for more memory than there is, once it trains."""

    def __init__(self, size):
        super().__init__(size, 35)

    def forward(self, observations):
        if self.training:
            torch.empty(2**58)
        return super().forward(observations)


class Gru(nn.Module):
    memory_shape = (5,)  # odd, while RecurrentPPO keeps a pair of states

    def __init__(self, size):
        super().__init__()
        self.cell, self.logits = nn.GRUCell(size, 5), nn.Linear(5, 35)

    def forward(self, rows, memory):
        memory = self.cell(rows, memory)
        return self.logits(memory), memory


class Mixing(nn.GRU):
    def __init__(self, size):
        super().__init__(size, 35)

    def forward(self, rows):
        return super().forward(rows)[0]


def MixingBehindZeros(size):
    last = nn.Linear(35, 35)
    nn.init.zeros_(last.weight)
    return nn.Sequential(Mixing(size), last)


class Projecting(nn.Linear):
    def __init__(self, size):
        super().__init__(8, 35)
        self.projection = torch.randn(size, 8)

    def forward(self, rows):
        return super().forward(rows @ self.projection)


class Counting(nn.Linear):
    def __init__(self, size):
        super().__init__(size, 35)
        self.mean = 0.0

    def forward(self, rows):
        if self.training:
            self.mean = rows.mean(0)
        return super().forward(rows - self.mean)


class Branching(nn.Linear):
    """The sample positions never take its first branch."""

    def __init__(self, size):
        super().__init__(size, 35)

    def forward(self, rows):
        return super().forward(-rows if rows.max() > 100 else rows)
