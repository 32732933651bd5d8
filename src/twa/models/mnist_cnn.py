"""The digit network of Table 7, as Zeng et al. (2023) use it. It has no BatchNorm."""

from itertools import pairwise
from math import gcd
from typing import Annotated

from pydantic import Field
from torch import nn

from twa.data.store import Shape
from twa.models.base import Network
from twa.settings.base import Count, ModelSettings
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("images",)
    widths: Annotated[tuple[Count, ...], Field(min_length=1)] = (64, 128, 128, 128)
    """The channels of each convolution. The second halves the image."""
    hidden: tuple[Count, ...] = (64, 32)
    """The hidden layers of the head."""


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise([shape.sample[0], *settings.widths])):
        convolution = nn.Conv2d(inputs, outputs, 3, stride=2 if index == 1 else 1, padding=1)
        layers += [convolution, nn.ReLU(), nn.GroupNorm(gcd(8, outputs), outputs)]
    features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Network(features, settings.widths[-1], shape.classes, settings.hidden)
