"""An algorithm whose one weight is the number of its step, with a scripted validation loss."""

import math

import torch
from torch import nn

from twa.algorithms.base import Algorithm
from twa.settings.base import AlgorithmSettings


class Settings(AlgorithmSettings):
    losses: tuple[float, ...] = ()
    """One for each validation, which must come every five steps."""


class Scripted(nn.Module):
    def __init__(self, losses):
        super().__init__()
        self.step = nn.Parameter(torch.zeros(()))
        self.losses = losses

    def forward(self, x, t):
        label = x[:, 0].unflatten(1, (3, 4)).mean((2, 3)).argmax(1)
        right = math.exp(-self.losses[int(self.step - 1) // 5])
        return torch.where(nn.functional.one_hot(label, 3) == 1, right, (1 - right) / 2).log()


class Trainer(Algorithm):
    def __init__(self, settings, task):
        super().__init__(settings, task)
        self.model = Scripted(settings.losses)

    def update(self, batch, optimizers, phase, step):
        self.model.step.data += 1
        return torch.zeros(())
