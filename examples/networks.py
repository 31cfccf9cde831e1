"""A module beside oscillator_torch.py. A search takes it along to the workers."""

from itertools import pairwise

from torch import nn


def mlp(width: int, depth: int) -> nn.Sequential:
    sizes = [1, *[width] * depth]
    hidden = (layer for before, after in pairwise(sizes) for layer in (nn.Linear(before, after), nn.Tanh()))
    return nn.Sequential(*hidden, nn.Linear(width, 1))
