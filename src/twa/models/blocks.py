"""Layers that the small residual networks share."""

from torch import Tensor, nn


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    """A 3 by 3 convolution with no bias, since BatchNorm would cancel it."""
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)


def normalised(
    inputs: int, outputs: int, stride: int = 1, norm: type[nn.BatchNorm2d] = nn.BatchNorm2d
) -> list[nn.Module]:
    return [convolution(inputs, outputs, stride), norm(outputs)]


class Block(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, stride: int, norm: type[nn.BatchNorm2d] = nn.BatchNorm2d
    ) -> None:
        super().__init__()
        first = normalised(inputs, outputs, stride, norm)
        self.residual = nn.Sequential(*first, nn.ReLU(), *normalised(outputs, outputs, 1, norm))
        reshapes = inputs != outputs or stride != 1
        self.shortcut = nn.Sequential(
            *normalised(inputs, outputs, stride, norm) if reshapes else ()
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.residual(x) + self.shortcut(x)).relu()
