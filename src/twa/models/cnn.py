"""A small convolutional network with BatchNorm, for small images."""

from itertools import pairwise

from torch import nn

from twa.data.store import Shape
from twa.models.base import Network
from twa.settings.base import Count, ModelSettings
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("images",)
    widths: tuple[Count, ...] = (16, 32, 64)
    """The channels of each layer. Every layer halves the image."""


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    channels, height, width = shape.sample
    widths = [channels, *settings.widths]
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
        height, width = -(-height // 2), -(-width // 2)
    if max(height, width) > 4:
        height, width = min(height, 4), min(width, 4)
        layers.append(nn.AdaptiveAvgPool2d((height, width)))
    features = nn.Sequential(*layers, nn.Flatten())
    return Network(features, widths[-1] * height * width, shape.classes)
