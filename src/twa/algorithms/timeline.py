"""Counting time in domains, for algorithms that take one step for each."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Timeline(nn.Module):
    """Numbers scaled times: the sources from 0, then the future at their mean spacing.

    A time between two sources gets the later one. Any time after the last source is the future.
    """

    times: Tensor

    def __init__(self, times: Sequence[float]) -> None:
        super().__init__()
        self.spacing = spacing(times)
        self.register_buffer("times", torch.tensor(times, dtype=torch.float32), persistent=False)

    def forward(self, t: Tensor) -> Tensor:
        beyond = ((t - self.times[-1]) / self.spacing).round().long() - 1
        return torch.bucketize(t.contiguous(), self.times) + beyond.clamp_min(0)


def spacing(times: Sequence[float]) -> float:
    """The mean time from one source to the next."""
    return (times[-1] - times[0]) / (len(times) - 1)
