"""Three perceptrons for users' tables, each given the time in its own way.

All know the phases of the day, week and year. Their outputs are blended by `shares`, which
`auto` sets from a backtest.
"""

from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from twa.averaging.randomness import current_generator
from twa.data.store import Shape
from twa.errors import UserError
from twa.models.base import Network, without_decay
from twa.settings.base import Count, Fraction, ModelSettings
from twa.system.runtime import Runtime

_KNOTS = 8
_REACH = 0.5
"""A trend levels off about this share of the past's length after its end."""
_LINEAR_GAIN = 0.2
_SLOPE_GAIN = 6
"""Without it, a short training ends before a steep trend is learnt."""


class Settings(ModelSettings):
    reads = ("features",)
    takes_time = True
    hidden: Annotated[tuple[Count, ...], Field(min_length=1)] = (96, 96)
    dropout: Annotated[Fraction, Field(lt=1)] = 0.1


class ThreeWays(nn.Module):
    """An MLP for each way of taking the time, which is the last input and runs from 0 to 1."""

    shares: Tensor
    growth: Tensor

    def __init__(self, settings: Settings, shape: Shape) -> None:
        super().__init__()
        widths = [shape.sample[0] - 1, *settings.hidden, shape.classes]
        self.weights = nn.ParameterList(
            torch.empty(3, a, b).uniform_(-1, 1) / max(a, 1) ** 0.5 for a, b in pairwise(widths)
        )
        self.biases = nn.ParameterList(without_decay(torch.zeros(3, 1, b)) for b in widths[1:])
        self.linear = nn.Parameter(torch.zeros(3, widths[0], shape.classes))
        self.level = nn.Parameter(torch.zeros(_KNOTS, widths[1]))
        self.slope = without_decay(torch.zeros(shape.classes))
        self.dropout = settings.dropout
        self.register_buffer("shares", torch.tensor([0.25, 0.5, 0.25]))
        self.register_buffer("growth", torch.tensor(float(shape.details.get("variation", 0))))

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return torch.einsum("w,wnc->nc", self.shares, self._each(x.expand(3, -1, -1)))
        # Each way learns alone, from every third sample, so the loss needs to know nothing.
        count = len(x)
        if count % 3:
            x = torch.cat([x, x[:1].expand(-count % 3, -1)])
        thirds = x.unflatten(0, (-1, 3)).transpose(0, 1)
        return self._each(thirds).transpose(0, 1).flatten(0, 1)[:count]

    def _each(self, x: Tensor) -> Tensor:
        """Run each way's MLP on its batch of `x`. It works in place, since memory sets the pace."""
        inputs, time = x[..., :-1], x[..., -1:]
        first, *later = zip(self.biases, self.weights, strict=True)
        hidden = torch.baddbmm(first[0], inputs, first[1])
        hidden = hidden.add_(self._level_of_third_way(time[2])).relu_()
        if self.training and self.dropout:
            hidden = hidden * self._dropout_mask(hidden)
        for depth, (bias, weight) in enumerate(later):
            hidden = torch.baddbmm(bias, hidden.relu_() if depth else hidden, weight)
        cycles, trend, level = torch.baddbmm(hidden, inputs, self.linear, alpha=_LINEAR_GAIN)
        return torch.stack([cycles, self._with_trend(trend, time[1]), level])

    def _level_of_third_way(self, time: Tensor) -> Tensor:
        """A broken line through time, which stays flat after the training rows."""
        passed = (time * _KNOTS - torch.arange(_KNOTS, device=time.device)).clamp_(0, 1).sub_(0.5)
        return F.pad((passed @ self.level)[None], (0, 0, 0, 0, 2, 0))

    def _dropout_mask(self, hidden: Tensor) -> Tensor:
        """One dropout mask for all the ways, since drawing is slow."""
        generator = current_generator() if hidden.is_cpu else None
        chances = hidden.new_empty(hidden.shape[1:]).uniform_(generator=generator)
        return (chances >= self.dropout).div(1 - self.dropout)

    def _with_trend(self, outputs: Tensor, time: Tensor) -> Tensor:
        within = time.clamp(0, 1)
        course = within + _REACH * ((time - within) / _REACH).tanh() - 0.5
        outputs = outputs + _SLOPE_GAIN * self.slope * course
        # A label that is never negative, such as a price, rises by a percentage and not by a sum.
        growth = self.growth.clamp(min=1e-4)  # Near 0 this changes nothing.
        return (outputs * growth.clamp(max=1)).clamp(max=5).expm1() / growth


class TimeMLP(Network):
    ways = ("the cycles alone", "a trend", "the latest level")
    passes_generator = True

    def __init__(self, settings: Settings, shape: Shape) -> None:
        super().__init__(ThreeWays(settings, shape), shape.classes, shape.classes)
        self.head = nn.Sequential()


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    if shape.details.get("raw_columns", [{}])[-1].get("kind") != "clock":
        raise UserError("time-mlp needs each row's own time, which only your own tables have.")
    return TimeMLP(settings, shape)
