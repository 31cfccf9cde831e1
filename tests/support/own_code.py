"""A file of networks and optimisers as a user would write it."""

import torch
from torch import nn


class Net(nn.Module):
    """With random tensors that are not trained, as a buffer and as a plain attribute."""

    def __init__(self, inputs, outputs, width=8, spread=1.0):
        super().__init__()
        self.register_buffer("waves", spread * torch.randn(inputs, width))
        self.shifts = torch.rand(width)
        self.gain = nn.Parameter(torch.tensor(1.0))
        self.layers = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Dropout(), nn.Linear(width, outputs))

    def forward(self, x):
        return self.gain * self.layers(torch.sin(x @ self.waves + self.shifts))


class Wide(nn.Linear):
    def forward(self, x):
        return super().forward(x).repeat(1, 2)


class Centred(nn.Linear):
    def forward(self, x):
        return super().forward(x - x.mean(0))


class Broken(nn.Linear):
    def forward(self, x):
        return self.missing(x)


class SignDescent(torch.optim.Optimizer):
    def __init__(self, params, lr=1e-3, shrink=1.0):
        super().__init__(params, {"lr": lr, "shrink": shrink})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.add_(parameter.grad.sign(), alpha=-group["lr"] * group["shrink"])
