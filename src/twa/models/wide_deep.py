"""Logistic regression with a perceptron beside it (Cheng et al., 2016), for users' tables."""

import torch
from torch import Tensor, nn

from twa.data.store import Shape
from twa.models.base import Network, perceptron
from twa.settings.base import Count, Fraction, ModelSettings, Positive
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("features",)
    lr_from_scratch = 1e-2
    hidden: tuple[Count, ...] = (128,)
    dropout: Fraction = 0.3
    gain: Positive = 0.1
    """Scales the perceptron's output. Weight decay then weighs more on it than on the linear
    part, so that it is used only where the data shows that a line will not do."""


class WideAndDeep(nn.Module):
    def __init__(self, inputs: int, settings: Settings) -> None:
        super().__init__()
        self.deep = perceptron([inputs, *settings.hidden])
        self.deep.extend([nn.ReLU(), nn.Dropout(settings.dropout)])
        self.gain = settings.gain

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, self.gain * self.deep(x)], dim=1)


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    inputs = shape.sample[0]
    deep_width = settings.hidden[-1] if settings.hidden else inputs
    return Network(WideAndDeep(inputs, settings), inputs + deep_width, shape.classes)
