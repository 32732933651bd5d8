"""The network that Wild-Time (Yao et al. 2022) and EvoS (Xie et al. 2023) train on Yearbook."""

from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from twa.data.store import Shape
from twa.models.base import Network
from twa.settings.base import Count, ModelSettings
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("images",)
    widths: Annotated[tuple[Count, ...], Field(min_length=1)] = (32, 32, 32, 32)
    """The channels of each convolution. Pooling halves the image after each."""


class GreyAsColour(nn.Module):
    """Repeats grey three times, as Wild-Time does. With one, Adam would move the layer less."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x[:, :1], x[:, :1], x], dim=1)


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    channels = shape.sample[0]
    layers: list[nn.Module] = []
    if channels < 3:
        layers.append(GreyAsColour())
        channels += 2
    for inputs, outputs in pairwise([channels, *settings.widths]):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
        layers.append(nn.MaxPool2d(2, ceil_mode=True))
    features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Network(features, settings.widths[-1], shape.classes)
