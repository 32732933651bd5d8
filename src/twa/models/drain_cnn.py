"""The digit network of Table 13: the residual network of Nasery et al. (2021), without time."""

from torch import nn

from twa.data.store import Shape
from twa.models.base import Network
from twa.models.blocks import Block, normalised
from twa.settings.base import Count, Fraction, ModelSettings
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("images",)
    widths: tuple[Count, Count, Count, Count] = (16, 32, 64, 128)
    """The channels of each stage. The last two halve the image."""
    blocks: Count = 2
    """Residual blocks in a stage."""
    features: Count = 256
    dropout: Fraction = 0.4
    hidden: tuple[Count, ...] = ()
    """The hidden layers of the head."""


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    channels, height, width = shape.sample
    inputs = settings.widths[0]
    layers = [*normalised(channels, inputs), nn.ReLU()]
    for stage, (outputs, stride) in enumerate(zip(settings.widths, (1, 1, 2, 2), strict=True)):
        if stage:
            layers.append(nn.Dropout(settings.dropout))
        layers.append(Block(inputs, outputs, stride))
        layers += [Block(outputs, outputs, 1) for _ in range(settings.blocks - 1)]
        inputs = outputs
    flat = inputs * -(-height // 4) * -(-width // 4)
    features = nn.Sequential(*layers, nn.Flatten(), nn.Linear(flat, settings.features), nn.ReLU())
    return Network(features, settings.features, shape.classes, settings.hidden)
