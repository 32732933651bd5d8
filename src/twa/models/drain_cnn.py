"""The digit network of Table 13: the residual network of Nasery et al. (2021), without time.

DRAIN takes its Rotated MNIST from that work and released no digit network of its own.
"""

from torch import Tensor, nn

from twa.data.store import Shape
from twa.models.base import Network
from twa.models.blocks import convolution
from twa.settings.base import Count, Fraction, ModelSettings
from twa.settings.specs import Site


class Settings(ModelSettings):
    reads = ("images",)
    widths: tuple[Count, Count, Count, Count] = (16, 32, 64, 128)
    """The channels of each stage. The last two halve the image."""
    blocks: Count = 2
    """Residual blocks in a stage."""
    features: Count = 256
    dropout: Fraction = 0.4


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *_normalised(inputs, outputs, stride), nn.ReLU(), *_normalised(outputs, outputs)
        )
        reshapes = inputs != outputs or stride != 1
        self.shortcut = nn.Sequential(*_normalised(inputs, outputs, stride) if reshapes else ())

    def forward(self, x: Tensor) -> Tensor:
        return (self.residual(x) + self.shortcut(x)).relu()


def _normalised(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [convolution(inputs, outputs, stride), nn.BatchNorm2d(outputs)]


def build(settings: Settings, shape: Shape, site: Site) -> Network:
    channels, height, width = shape.sample
    inputs = settings.widths[0]
    layers = [*_normalised(channels, inputs), nn.ReLU()]
    for stage, (outputs, stride) in enumerate(zip(settings.widths, (1, 1, 2, 2), strict=True)):
        if stage:
            layers.append(nn.Dropout(settings.dropout))
        layers.append(Block(inputs, outputs, stride))
        layers += [Block(outputs, outputs, 1) for _ in range(settings.blocks - 1)]
        inputs = outputs
    flat = inputs * -(-height // 4) * -(-width // 4)
    features = nn.Sequential(*layers, nn.Flatten(), nn.Linear(flat, settings.features), nn.ReLU())
    return Network(features, settings.features, shape.classes)
