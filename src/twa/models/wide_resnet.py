"""The Portraits network of Table 7: a Wide ResNet (Zagoruyko and Komodakis, 2016), 16-2."""

from torch import Tensor, nn

from twa.data.store import Shape
from twa.models.base import Network
from twa.models.blocks import convolution
from twa.settings.base import Count, ModelSettings
from twa.system.runtime import Runtime


class Settings(ModelSettings):
    reads = ("images",)
    widths: tuple[Count, Count, Count] = (32, 64, 128)
    """The channels of each stage. The last two halve the image."""
    blocks: Count = 2
    """Residual blocks in a stage. The depth in the network's name is 6 times this, plus 4."""
    hidden: tuple[Count, ...] = (64, 32)
    """The hidden layers of the head."""


class PreActivationBlock(nn.Module):
    """A residual block in which BatchNorm and ReLU come before each convolution."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *_activation(inputs),
            convolution(inputs, outputs),
            *_activation(outputs),
            convolution(outputs, outputs, stride),
        )
        reshapes = inputs != outputs or stride != 1
        self.shortcut = nn.Conv2d(inputs, outputs, 1) if reshapes else nn.Identity()
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        # On a CPU, the gradient of a strided 1 by 1 convolution of under 16 channels can corrupt
        # memory: https://github.com/uxlfoundation/oneDNN/issues/6035. So the stride is taken here.
        return self.residual(x) + self.shortcut(x[:, :, :: self.stride, :: self.stride])


def _activation(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU()]


def build(settings: Settings, shape: Shape, runtime: Runtime) -> Network:
    inputs = 16
    layers: list[nn.Module] = [convolution(shape.sample[0], inputs)]
    for outputs, stride in zip(settings.widths, (1, 2, 2), strict=True):
        layers.append(PreActivationBlock(inputs, outputs, stride))
        layers += [PreActivationBlock(outputs, outputs, 1) for _ in range(settings.blocks - 1)]
        inputs = outputs
    features = nn.Sequential(*layers, *_activation(inputs), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Network(features, inputs, shape.classes, settings.hidden)
