"""Layers that the small residual networks share."""

from torch import nn


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    """3 by 3, and with no bias, since BatchNorm would cancel it."""
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
